"""The real Claude Code against a second scripted API, which stands for the local endpoint."""

import json

import pytest

from contrib.scripted_api import API_KEY, ScriptedApi
from tests.support.lab import asked, put, wait_for
from tests.support.runs import auto, ended, recorded, transcribe


@pytest.fixture
def local(lab, api, repo):
    """The user has an Anthropic credential in every place where Claude Code looks for one."""
    token = {"accessToken": "sk-ant-oat01-login", "expiresAt": 4e12, "scopes": ["user:inference", "user:profile"]}
    put(lab.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": token}))
    state = lab.home / ".claude.json"
    put(state, json.dumps(json.loads(state.read_text()) | {"primaryApiKey": "sk-ant-stored"}))
    env = {
        "ANTHROPIC_API_KEY": API_KEY,
        "ANTHROPIC_AUTH_TOKEN": "sk-ant-token",
        "ANTHROPIC_BASE_URL": api.url,
        "ANTHROPIC_CUSTOM_HEADERS": "x-gateway: sk-ant-header",
        "CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-variable",
    }
    lab.env |= env
    settings = json.dumps({"apiKeyHelper": "echo sk-ant-helper", "env": env})
    put(lab.home / ".claude/settings.json", settings)
    lab.commit(repo, ".claude/settings.json", settings)
    with ScriptedApi() as local:
        yield local


def configure(lab, repo, local, llm="claude", **autoclaw):
    project = {"path": str(repo), "defaultLlm": llm}
    lab.configure(autoclaw={"url": local.url + "/v1/", "model": "small-coder", **autoclaw}, projects={"app": project})


def check(api, local, token):
    assert api.requests == []
    assert "sk-ant" not in json.dumps(local.requests)
    turns = [request for request in local.requests if request["body"]]
    assert {request["headers"]["authorization"] for request in turns} == {f"Bearer {token}"}
    assert {request["body"]["model"] for request in turns} == {"small-coder"}


@pytest.mark.parametrize("where", [(), ("--sandbox",)], ids=["host", "sandbox"])
def test_a_run_sends_it_only_its_own_token(lab, api, repo, local, where):
    configure(lab, repo, local, authToken="local-token")
    local.scripts["job"] = [{"tool": "Agent", "input": {"description": "Look", "prompt": "look", "model": "haiku"}}]
    now = ended(auto(lab, repo, "--prompt", "[[job]] go", "--llm", "autoclaw", *where))
    assert now.state == "done" and "$" not in now.detail
    assert len(asked(local)) >= 3
    check(api, local, "local-token")


def test_a_new_session_follows_the_projects_default_and_needs_no_token(lab, api, repo, local):
    configure(lab, repo, local, llm="autoclaw")
    local.scripts["job"] = ["The local answer."]
    session = lab.new("a", repo, "--prompt", "[[job]] go")
    lab.wait_for_screen(session, "The local answer.")
    wait_for(lambda: asked(local))
    check(api, local, "none")


def test_reflect_keeps_a_local_conversation_local(lab, api, repo, local):
    configure(lab, repo, local)
    transcribe(recorded(lab, repo, llm="autoclaw"), "[[job]] go", "Done.")
    local.scripts["job"] = ["- Run the tests first."]
    assert lab.ccmux("reflect", "job").stdout == "- Run the tests first.\n"
    check(api, local, "none")
