import re

from tests.support.lab import CHECKOUT, bash, put


def test_the_day_that_the_readme_describes(lab, api, repo):
    def agent(request):
        if not request.get("tools") or any(message["role"] == "assistant" for message in request["messages"]):
            return {"text": "done"}
        said = str(request["messages"])
        return bash(
            "echo fix > login.py && git add . && git commit -qm Fix" if "login bug" in said else "echo x > api.md"
        )

    api.turn_for = agent
    put(repo / ".claude/settings.local.json", '{"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}}')
    put(repo / ".git/info/exclude", ".claude/\n")
    script = re.search(r"## A day with it.*?```sh\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1]
    shown = lab.run("bash", "-ex", "-c", script, cwd=repo, timeout=170).stdout
    assert "+fix" in shown and (repo / "login.py").read_text() == "fix\n"
    assert [session["name"] for session in lab.json("list")] == ["docs"]
    assert (repo / "api.md").read_text() == "x\n"
