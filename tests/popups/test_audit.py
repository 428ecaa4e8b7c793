from ccmux import masking, trash
from ccmux.agents import keys
from ccmux.audit import dismissals
from ccmux.system.tmux import Tmux
from tests.support.finishing import make, shut
from tests.support.lab import put, wait_for
from tests.support.leaks import Chat, github_token, holders
from tests.support.terminal import Terminal


def test_redacting_dismissing_trashing_and_opening(lab):
    token = github_token()
    Chat(lab).prompt(f"deploy with {token} please")
    Chat(lab).bash("sudo ls")
    pushed, kept = Chat(lab).bash("git push -f"), Chat(lab, cwd=lab.home).bash("chmod 777 x")
    terminal = Terminal(lab, "tmux", "new-session", size=(120, 36))
    terminal.wait_for("[0]")
    lab.ccmux("tmux", "setup")
    terminal.keys("C-b", keys.current(Tmux()))
    terminal.wait_for("Audit")
    terminal.keys("a")
    terminal.wait_for(f"deploy with {masking.masked(token)} please")

    terminal.keys("C-r")
    terminal.wait_for("Replace 1 copy in 1 file")
    terminal.keys("y")
    terminal.wait_for("3/3")
    terminal.wait_for("Rotate it all the same")
    assert not holders(lab.home, token)

    terminal.keys("C-x")
    assert pushed.id[:8] in terminal.wait_for("Move 1 conversation to the trash?")
    terminal.keys("y")
    terminal.wait_for("2/2")
    assert [item.paths[0] for item in trash.items()] == [pushed.path]

    terminal.type("sudo")
    terminal.wait_for("1/2")
    terminal.keys("C-d")
    terminal.wait_for("0/1")
    assert len(dismissals.load()) == 1

    terminal.keys("Tab")
    terminal.wait_for("1/2")
    terminal.keys("C-d")
    wait_for(lambda: not dismissals.load(), terminal.screen)
    wait_for(lambda: "Showing dismissed" not in terminal.screen() and " ran " in terminal.screen(), terminal.screen)
    terminal.keys("C-d")
    wait_for(dismissals.load, terminal.screen)
    wait_for(lambda: " ran " not in terminal.screen(), terminal.screen)
    terminal.keys("Tab")
    terminal.wait_for("0/1")

    terminal.keys("C-u")
    terminal.wait_for("1/1")
    terminal.keys("Enter")
    launch = wait_for(lambda: lab.launches({"worktree": str(lab.home)}), terminal.screen)[0]
    assert launch["argv"] == ["--resume", kept.id]


def test_a_finding_names_its_session_and_saved_work_can_be_redacted(lab, repo):
    token, session = github_token(), make(repo, "login")
    put(session.worktree / ".env", f"KEY={token}\n")
    chat = Chat(lab).prompt(token).bash("sudo ls")
    chat.path.rename(chat.path.with_stem(session.first_conversation))
    shut(session, force=True)
    found = lab.json("audit")
    assert {each["session"] for each in [*found["secrets"][0]["places"], *found["actions"]]} == {"app:login"}
    assert f"prompt, app:login ({session.first_conversation[:8]})" in lab.ccmux("audit", "login").stdout

    terminal = Terminal(lab, size=(80, 24))
    terminal.enter("ccmux audit -i --only secret")
    terminal.wait_for("app:login")
    terminal.keys("C-r")
    assert ".env of the closed session app:login" in terminal.wait_for("Redact saved work too?")
    terminal.keys("y")
    terminal.wait_for("No backup")
    terminal.keys("y")
    terminal.wait_for("Rotate it all the same")
    assert not holders(lab.home, token)
