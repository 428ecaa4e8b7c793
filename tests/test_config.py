import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import config
from ccmux.config import ConfigError
from ccmux.errors import BadInput, Taken
from ccmux.sessions import projects
from tests.support.forked import forked_commands  # noqa: F401
from tests.support.lab import put

FROM_TYPESCRIPT = {
    "version": 1,
    "worktreeBase": "~/wt",
    "zellijSession": "ccmux",
    "defaultProject": "app",
    "projects": {"app": {"path": "~/app", "defaultLlm": "autoclaw", "claudeMd": "~/a.md", "settings": "~/s.json"}},
    "n8n": {
        "enabled": False,
        "webhookUrl": "",
        "servePort": 9091,
        "authToken": "token-1",
        "webhookSecret": None,
        "tls": {"certFile": "c", "keyFile": "k"},
    },
    "obsidian": {
        "enabled": True,
        "baseUrl": "https://127.0.0.1:27124",
        "apiKey": "key-2",
        "handoffPath": "h",
        "handoffTemplatePath": "t",
        "allowInsecureTLS": False,
    },
    "autoclaw": {"url": "http://127.0.0.1:4000", "model": "m", "authToken": "token-3"},
    "cost": {"enabled": True, "currency": "JPY", "exchangeRate": 155, "budgetUSD": 10},
    "logs": {"maxAgeDays": 30, "maxSizeMB": 100},
}


def test_the_typescript_ccmuxs_file_opens_however_it_was_saved(lab):
    lab.configure(**FROM_TYPESCRIPT)
    clean = config.load()
    assert (clean.n8n.serve_port, clean.projects["app"].default_llm, clean.cost.budget_usd) == (9091, "autoclaw", 10)
    config.path().write_bytes(f"\ufeff\n{json.dumps(FROM_TYPESCRIPT, indent=2)}\n\n".replace("\n", "\r\n").encode())
    assert config.load() == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{\n"version": 1\n"x": 2}', "line 3, column 1"),
        ("", "line 1"),
        ("[]", "one JSON object"),
        ("[" * 100_000, "too deep"),
        (" " * 1_000_001, "larger than"),
        ('{"version": 1, "version": 1}', "given twice"),
        ('{"version": 2}', "version"),
        ('{"n8n": {"servePort": "90"}}', "n8n.servePort: Expected `int`, got `str`"),
        ('{"n8n": {"serveport": 90}}', "did you mean servePort?"),
        ('{"projects": {"app": {"path": "x", "panes": [{"size": 500}]}}}', "projects.app.panes[0].size"),
        ('{"projects": {"app": {}}}', "projects.app: the key path is missing"),
        ('{"projects": {"app": {"path": "x\\u0000"}}}', "projects.app.path holds a NUL"),
        ('{"guard": {"rules": {"sudo": "no"}}}', "one of deny, ask, off"),
        ('{"defaultProject": "ap", "projects": {"app": {"path": "x"}}}', "did you mean app?"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(content, message):
    put(config.path(), content)
    with pytest.raises(ConfigError) as caught:
        config.load()
    assert message in str(caught.value) and str(config.path()) in str(caught.value)


KEYS = st.sampled_from(["n8n", "tls", "projects", "path", "panes", "guard", "rules", "cost", "budgetUSD", "x"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
)


@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_json_is_a_config_that_round_trips_or_a_clear_error(document):
    try:
        settings = config.check(config.parse(json.dumps(document).encode()))
    except ConfigError as error:
        assert error.fix
    else:
        assert config.check(config.get_key(settings, "", reveal=True)) == settings


def test_set_keeps_the_rest_tightens_the_mode_and_refuses_a_wrong_value(lab):
    lab.configure(projects={"a.b": {"path": "x"}})
    config.path().chmod(0o644)
    for key, value in {"n8n.servePort": "81", "n8n.authToken": "123", "projects.a.b.setup": '["x", "y"]'}.items():
        config.set_key(key, value)
    saved = {"projects": {"a.b": {"path": "x", "setup": ["x", "y"]}}, "n8n": {"servePort": 81, "authToken": "123"}}
    assert config.read() == saved and config.path().stat().st_mode & 0o777 == 0o600
    for key, value, message in [
        ("n8n.servePort", "99999", "<= 65535"),
        ("n8n.servePort", "x", "`int`"),
        ("n8m", "1", "n8n"),
    ]:
        with pytest.raises(ConfigError, match=message) as caught:
            config.set_key(key, value)
        assert "config.json" not in str(caught.value) and "config edit" not in str(caught.value)
    assert config.read() == saved
    config.set_key("n8n.servePort", "null")
    assert config.load().n8n.serve_port == 9090


def test_secrets_are_masked(lab):
    lab.configure(**FROM_TYPESCRIPT)
    lab.ccmux("config", "set", "n8n.webhookSecret", "-", input="secret-4\n")
    shown = lab.ccmux("config", "show").stdout + lab.ccmux("config", "get", "n8n.authToken").stdout
    assert "9091" in shown and not any(secret in shown for secret in ("token-1", "key-2", "token-3", "secret-4"))
    assert lab.ccmux("config", "get", "n8n.webhookSecret", "--reveal").stdout == "secret-4\n"


def test_edit_saves_only_what_is_valid_and_keeps_what_is_not(lab):
    lab.program("editor", f"#!{sys.executable}\nimport os, sys\nopen(sys.argv[1], 'w').write(os.environ['TEXT'])\n")
    lab.ccmux("config", "edit", env={"EDITOR": "editor", "TEXT": '{"worktreeBase": "~/x"}'})
    assert "your edit is in" in lab.refused("config", "edit", env={"EDITOR": "editor", "TEXT": '{"oops": 1}'})
    assert "failed" in lab.refused("config", "edit", env={"EDITOR": "false"})
    assert config.load().worktree_base == "~/x"
    assert [file.read_text() for file in config.path().parent.glob("config-*")] == ['{"oops": 1}']


def test_an_edit_does_not_undo_what_was_set_meanwhile(lab):
    lab.program("editor", """#!/bin/sh\necho '{"worktreeBase": "~/x"}' >"$1"; ccmux config set n8n.servePort 81\n""")
    said = lab.refused("config", "edit", env={"EDITOR": "editor"})
    assert "changed while you edited" in said and "your edit is in" in said
    assert config.read() == {"n8n": {"servePort": 81}}


def test_init_registers_the_project_so_that_it_can_be_used_from_anywhere(lab, repo, monkeypatch):
    lab.ccmux("init", "web", cwd=repo)
    monkeypatch.chdir(repo)
    assert projects.register().name == "web"
    with pytest.raises(Taken, match="already the project web"):
        projects.register("shop")
    with pytest.raises(BadInput, match="try: a-b"):
        projects.register("a:b")
    assert config.read() == {"projects": {"web": {"path": str(repo)}}, "defaultProject": "web", "version": 1}
    assert "choose a name" in lab.refused("init", "web", cwd=lab.make_repo("other"))
    monkeypatch.chdir(lab.home)
    assert projects.find(config.load()).name == "web"
    assert lab.new("b", lab.home, "-p", "code/other")["project"] == "other"


def test_a_key_of_a_project_that_is_not_registered_points_at_init():
    with pytest.raises(config.ConfigError, match="ccmux init"):
        config.set_key("projects.app.preMerge", "true")
