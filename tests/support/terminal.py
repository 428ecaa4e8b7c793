"""A real terminal for a lab's user: a pane of a second tmux server, in which anything can run, even `tmux attach`."""

from tests.support.lab import wait_for


class Terminal:
    def __init__(self, lab, *command, cwd=None, size=(80, 24)):
        """Runs the command, or else a shell with the prompt `$ `."""
        self._lab = lab
        program = map(str, command or ("env", "PS1=$ ", "bash", "--norc", "--noprofile"))
        where = ["-x", size[0], "-y", size[1], "-c", str(cwd or lab.home).replace("#", "##")]
        self._pane = self._tmux(
            *("start-server", ";", "set", "-g", "remain-on-exit", "on", ";", "set", "-g", "status", "off", ";"),
            *("new-session", "-d", "-P", "-F", "#{pane_id}", *where),
            *("--", "env", "-u", "TMUX", "-u", "TMUX_PANE", *program),
        )
        if not command:
            self.wait_for("$")  # what is typed before the prompt is echoed twice

    def _tmux(self, *args):
        return self._lab.tmux("-L", "outer", "-f", "/dev/null", *args)

    def keys(self, *names):
        self._tmux("send-keys", "-t", self._pane, *names)

    def type(self, text):
        self._tmux("send-keys", "-t", self._pane, "-l", "--", text)

    def enter(self, line):
        self.type(line)
        self.keys("Enter")

    def resize(self, columns, lines):
        self._tmux("resize-window", "-t", self._pane, "-x", columns, "-y", lines)

    def screen(self, colour=False):
        return self._tmux("capture-pane", "-p", *(["-e"] if colour else []), "-t", self._pane)

    def wait_for(self, text):
        wait_for(lambda: text in self.screen(), lambda: f"{text!r} in:\n{self.screen()}")
        return self.screen()

    def wait_until_gone(self, text):
        wait_for(lambda: text not in self.screen(), lambda: f"{text!r} to leave:\n{self.screen()}")
