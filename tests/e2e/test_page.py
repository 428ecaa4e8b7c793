"""The page, on a conversation that the real Claude Code wrote."""

from tests.support.chromium import Chromium
from tests.support.lab import bash, wait_for
from tests.support.page import serving


def test_outcomes_are_shown_and_the_copied_command_resumes(lab, api, repo):
    # Harmless if they should run: there is no remote, and no such file.
    calls = ["echo forty-two", "git push --force nowhere HEAD:main", "chmod 777 missing"]
    api.scripts["job"] = [*map(bash, calls), "Over."]
    claude = ("--permission-mode", "default", "--allowedTools", "Bash(echo:*)")
    session = lab.new("a", repo, "--prompt", "[[job]] go", "--", *claude)
    lab.wait_for_screen(session, "Do you want to proceed")
    lab.wait_for_status("a", "waiting")
    lab.tmux("send-keys", "-t", session["window"], "Escape")
    wait_for(lambda: "refused" in [action["outcome"] for action in lab.json("audit")["actions"]])
    lab.tmux("kill-window", "-t", session["window"])
    wait_for(lambda: not lab.json("history")[0]["running"])

    with serving(lab) as ui, Chromium(lab) as page:
        page.go(f"{ui.url}#actions")
        assert page.texts("td[data-head=Outcome]") == ["blocked", "refused"]
        page.click("tbody a", "git push")
        assert page.texts(".tool summary code") == calls
        assert page.texts(".tool summary .badge") == ["blocked", "refused"]
        assert "ccmux guard" in page.text(".tool[open] .output")
        page.click("summary", "echo")
        assert page.text(".tool .output") == "forty-two"
        page.click("button", "Copy")
        page.wait_for("Copied")
        copied = page.clipboard()

    lab.run("sh", "-c", copied)
    lab.wait_for_screen(wait_for(lambda: (it := lab.listed("a"))["window"] and it), "[[job]] go")
    wait_for(lambda: [each["running"] for each in lab.json("history")] == [True])
