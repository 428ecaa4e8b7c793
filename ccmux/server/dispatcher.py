"""Starts runs from the queue, oldest first, as the limits allow."""

from ccmux import text
from ccmux.errors import CcmuxError, Taken
from ccmux.sandbox.box import Unavailable
from ccmux.server import deliveries, reboot, sandbox_check, work
from ccmux.server.current import Current, Loaded
from ccmux.server.deliveries import Delivery
from ccmux.server.log import ServerReporter, log, safe
from ccmux.server.naming import Names
from ccmux.sessions import projects, store
from ccmux.sessions.lifecycle import Phase
from ccmux.workflows import create, expire, recover_create, restore


class Dispatcher:
    def __init__(self, current: Current) -> None:
        self._current = current
        self._held_by = ""
        self._is_new = True

    def step(self) -> bool:
        """Deal with the delivery at the head of the queue. Returns whether the queue has moved."""
        loaded = self._current.loaded
        if self._is_new:
            self._is_new = False
            reboot.continue_runs(loaded.settings)
        reboot.note_alive()
        delivery = deliveries.first_waiting()
        if not delivery:
            return False
        if delivery.state == "starting":
            self._recover(loaded, delivery)
        elif deliveries.cancel_if_closed(delivery):
            log.info("%s: %s was closed while it was queued, and will not start", delivery.issue, delivery.name)
        elif limit := _limit_reached(loaded):
            return self._hold(limit)
        else:
            try:
                sandboxed = loaded.sandbox.sandboxed(delivery.project)
            except Unavailable as error:
                return self._hold(str(error))
            self._held_by = ""
            self._start(loaded, delivery, sandboxed)
            expire.transcripts()
        return True

    def _hold(self, reason: str) -> bool:
        if reason != self._held_by:
            log.info("the queue waits: %s", reason)
        self._held_by = reason
        return False

    def _start(self, loaded: Loaded, delivery: Delivery, sandboxed: bool) -> None:
        settings, failure = loaded.settings, ""
        deliveries.begin(delivery)
        try:
            create.create(settings, work.request(settings, delivery, sandboxed=sandboxed), ServerReporter())
        except Exception as error:
            if not isinstance(error, CcmuxError | OSError):
                log.exception("%s: this is a bug in ccmux", delivery.issue)
            failure = "" if self._worth_another_try(loaded, delivery, error) else safe(error) or repr(error)
        self._settle(loaded, delivery, failure)

    def _worth_another_try(self, loaded: Loaded, delivery: Delivery, error: Exception) -> bool:
        if isinstance(error, Taken):  # someone may have made its branch or its folder while it waited
            return delivery.name in Names(loaded.settings, delivery.project).on_disk
        if isinstance(error, Unavailable):
            return loaded.sandbox.has_broken(delivery.project)
        return self._current.stopping  # Ctrl-C reaches git too

    def _recover(self, loaded: Loaded, delivery: Delivery) -> None:
        """The server was killed while it started this one."""
        failure = ""
        try:
            with projects.locked(delivery.project.git_dir):
                recover_create.settle_all(delivery.project.git_dir)
            session = store.get(delivery.session)
            if session and session.phase is Phase.OPEN and not session.files.status.exists():
                restore.restore(loaded.settings, session, ServerReporter())  # its worktree was kept, but had no window
        except (CcmuxError, OSError) as error:
            failure = safe(error)
        self._settle(loaded, delivery, failure)

    def _settle(self, loaded: Loaded, delivery: Delivery, failure: str) -> None:
        match deliveries.settle(loaded.settings, delivery, failure):
            case "started":
                log.info("%s: started %s:%s", delivery.issue, delivery.project.name, delivery.name)
                if (session := store.get(delivery.session)) and not session.sandboxed:
                    log.warning("%s runs with NO SANDBOX, as %s allows", delivery.name, sandbox_check.ESCAPE)
            case "failed":
                log.error("%s did not start: %s\n  then redeliver it, or add the label again", delivery.issue, failure)


def _limit_reached(loaded: Loaded) -> str:
    limits = loaded.settings.webhook
    if deliveries.started_today() >= limits.daily_cap:
        return f"{text.count(limits.daily_cap, 'run')} started today, which is webhook.dailyCap; it goes on at midnight"
    ours = deliveries.started_sessions()
    running = sum(not work.ending(session) for session in store.opened() if session.id in ours)
    return f"webhook.maxRunning is {limits.max_running}" if running >= limits.max_running else ""
