"""Keys, icons and notices, as an attached tmux client sees them."""

import os
import signal

from ccmux.agents import keys, status
from ccmux.system.tmux import Tmux
from tests.support import agents
from tests.support.agents import attach, pretend, window_in_view
from tests.support.lab import put, wait_for


def binding(lab, key):
    rows = (line.split(maxsplit=4) for line in lab.tmux("list-keys", "-T", "prefix").split("\n"))
    return next((row[4] for row in rows if row[3] == key), "")


def choose(terminal, key):
    terminal.keys("C-b", wait_for(lambda: keys.current(Tmux())))
    terminal.wait_for("Next waiting")
    terminal.keys(key)


def in_my_tmux(lab):
    lab.env["TMUX"] = lab.tmux("display", "-p", "#{socket_path},0,0")


def test_new_binds_the_menu_and_w_goes_to_whoever_has_waited_longest(lab, repo):
    lab.configure(notify={"message": False})
    terminal = attach(lab)
    sessions = {name: agents.new(lab, name, repo) for name in ("a", "b", "c")}
    choose(terminal, "w")
    terminal.wait_for("no agent is waiting for you")
    assert "no agent is waiting" in lab.refused("next")
    pretend(lab, sessions["a"], "working")
    for name in ("c", "b"):
        pretend(lab, sessions[name], "waiting")
    assert lab.ccmux("status").stdout == "2 waiting, 1 working\n"
    for name in ("c", "b", "c"):
        choose(terminal, "w")
        wait_for(lambda name=name: window_in_view(lab) == name)
    assert [lab.ccmux("next").stdout.split()[0] for _ in range(2)] == ["b", "c"]  # from outside tmux
    pretend(lab, sessions["c"], "idle")
    in_my_tmux(lab)
    lab.ccmux("next")
    assert window_in_view(lab) == "b"


def test_the_menu_opens_its_popups_from_any_path(lab, repo):
    lab.env["CCMUX_DIR"] = str(lab.home / 'my "state" #1')
    agents.new(lab, "first", repo)
    lab.tmux("set-environment", "-gu", "CCMUX_DIR")
    terminal = attach(lab)
    python = agents.python_in(lab.home / "it's #{here} $HOME; 100%/venv")
    lab.ccmux("tmux", "setup", "--undo")
    lab.run(python, "-m", "ccmux", "tmux", "setup")
    choose(terminal, "w")
    terminal.wait_for("no agent is waiting for you")
    choose(terminal, "d")
    assert "first" in terminal.wait_for("Sessions ›")
    terminal.keys("Enter")
    terminal.wait_until_gone("└")
    wait_for(lambda: window_in_view(lab) == "first")

    choose(terminal, "n")
    terminal.wait_for("to merge into main")
    terminal.keys("do it", "Tab", "second", "Enter")
    wait_for(lambda: window_in_view(lab) == "second", terminal.screen)
    assert lab.launch_of(lab.listed("second"))["argv"][-1] == "do it"


def test_the_menu_opens_the_other_popups_and_keeps_their_errors(lab):
    terminal = attach(lab)
    keys.install(Tmux(), "g")
    for key, heading in (("b", "Conversations ›"), ("a", "Audit ›"), ("m", "Memories ›")):
        choose(terminal, key)
        terminal.wait_for(heading)
        terminal.keys("Escape")
        terminal.wait_until_gone("└")
    put(lab.home / ".ccmux/config.json", "{")
    choose(terminal, "a")
    terminal.wait_for("config.json")


def test_a_users_binding_stays_and_ours_can_be_moved_and_undone(lab, repo):
    assert "no tmux server" in lab.refused("tmux", "setup")
    put(lab.home / ".tmux.conf", "bind g display mine\n")
    lab.tmux("new-session", "-d", "cat")
    before = lab.tmux("list-keys")
    assert "prefix + G, after" in lab.ccmux("doctor").stdout
    assert "the menu: prefix + G\n" in lab.ccmux("new", "a", "-d", cwd=repo).stderr
    assert "g is bound already, so prefix + G opens" in lab.ccmux("tmux", "setup").stderr
    assert "mine" in binding(lab, "g") and "Dashboard" in binding(lab, "G")
    for key in ("F5", "^G"):
        lab.configure(tmux={"key": key})
        lab.ccmux("tmux", "setup")
    assert "Dashboard" in binding(lab, "C-g") and not binding(lab, "G") and not binding(lab, "F5")
    lab.ccmux("tmux", "setup", "--undo")
    agents.launch(lab, agents.new(lab, "b", repo))
    assert lab.tmux("list-keys") == before
    lab.configure(tmux={"key": "nonsense"})
    assert "no key nonsense" in lab.refused("tmux", "setup", code=2)


def test_the_documented_lines_work_in_tmux_conf(lab, repo):
    put(lab.home / ".tmux.conf", "run-shell -b 'ccmux tmux setup'\nset -g status-right '#(ccmux status) %H:%M'\n")
    lab.tmux("new-session", "-d", ";", "set", "-g", "status-interval", "1")
    terminal = attach(lab)
    wait_for(lambda: keys.current(Tmux()))
    pretend(lab, agents.new(lab, "a", repo), "working")
    terminal.wait_for("1 working")
    assert lab.tmux("list-panes", "-aF", "#{pane_in_mode}").split() == ["0"] * 3


def test_icons_sit_on_the_users_theme_and_go_with_the_launcher(lab, repo):
    put(
        lab.home / ".tmux.conf", "set -g window-status-format '<#W#{?window_zoomed_flag,Z,}>'\nset -g status-right ''\n"
    )
    lab.configure(tmux={"icons": {"working": "#{pid}"}}, notify={"message": False})
    terminal = attach(lab)
    in_my_tmux(lab)
    session = agents.new(lab, "a", repo)
    lab.tmux("split-window", "-t", agents.pane(session), "cat")
    for state, shown in (("working", " #{pid} <a>"), ("waiting", " ? <a>"), ("idle", " ◆ <a>")):
        pretend(lab, session, state)
        terminal.wait_for(shown)
    assert lab.listed("a")["status"] == "idle"
    lab.tmux("set", "-g", "window-status-format", "(#W)")
    pretend(lab, session, "waiting")
    terminal.wait_for(" ? (a)")
    os.kill(status.read(session).window.launcher, signal.SIGKILL)
    lab.tmux("set", "-g", "status-interval", "1")
    terminal.wait_for("shell* (a)")
    assert lab.listed("a")["status"] == "stopped"


def test_notices_come_only_for_an_agent_out_of_sight(lab, repo):
    log = lab.home / "notices"
    lab.configure(notify={"command": f'echo "$CCMUX_SESSION $CCMUX_STATUS $PWD: $CCMUX_MESSAGE" >> {log}'})
    terminal = attach(lab)
    terminal._tmux("new-window")  # so that the terminal's own window can show that its bell rang
    session = agents.new(lab, "a", repo)
    pretend(lab, session, "idle")
    pretend(lab, session, "waiting", "#(touch ran) #[fg=red]\x1b[2J%Y")
    terminal.wait_for("ccmux: a needs you (touch ran fg red 2J Y)")
    wait_for(lambda: terminal._tmux("display", "-p", "-t", terminal._pane, "#{window_bell_flag}") == "1")

    lab.tmux("switch-client", "-t", agents.pane(session))
    for state in ("working", "idle", "working"):
        pretend(lab, session, state)
    lab.tmux("switch-client", "-t", "mine")
    pretend(lab, session, "idle")
    terminal.wait_for("ccmux: a finished")
    wait_for(lambda: log.exists() and "finished\n" in log.read_text())
    assert log.read_text() == "a waiting /: a needs you (touch ran fg red 2J Y)\na idle /: a finished\n"
