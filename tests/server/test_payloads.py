"""Which deliveries ask for a run, and in which project."""

import contextlib
import json
from unittest import mock
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import config
from ccmux.config_schema import Webhook
from ccmux.errors import BadInput, NotFound
from ccmux.server import github, routing
from ccmux.server.github import Ignored, Issue
from ccmux.system.git import Git
from tests.support.server import configure, payload

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["name", "login", "x"]), inner),
    max_leaves=5,
)


def read(content, event="issues", **rules):
    body = content if isinstance(content, bytes) else json.dumps(content).encode()
    return github.read(event, body, Webhook(**rules))


def test_the_signature_is_that_of_githubs_documented_example():
    expected = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert github.signature("It's a Secret to Everybody", b"Hello, World!") == expected


def test_secrets_are_compared_in_constant_time():
    with mock.patch("hmac.compare_digest", return_value=False) as compare:
        assert not github.same_secret("same", "same")
    compare.assert_called_once_with(b"same", b"same")


@pytest.mark.parametrize("association", ["OWNER", "MEMBER", "COLLABORATOR"])
def test_an_insiders_issue_starts_a_run(association):
    assert read(payload(association=association)) == Issue("acme/app", 7, "The login fails", "Since Monday.")


@pytest.mark.parametrize("association", ["NONE", "CONTRIBUTOR", "FIRST_TIME_CONTRIBUTOR", "FIRST_TIMER", "MANNEQUIN"])
def test_a_strangers_issue_waits_for_the_label(association):
    with pytest.raises(Ignored, match="add the label ccmux"):
        read(payload(association=association, labels=[{"name": "ccmux"}]))
    assert read(payload(association=association, action="labeled", label="CCMUX")).number == 7


def test_a_private_member_is_trusted_by_login():
    content = payload(association="NONE")
    content["issue"]["user"] = {"login": "Private-Member"}
    assert read(content, logins=["private-member"]).number == 7
    with pytest.raises(Ignored, match=r"webhook\.logins"):
        read(content, logins=["private"])


def test_a_relays_payload_is_vouched_for():
    assert read({"action": "opened", "issue": {"number": 3, "title": "T", "body": None}}) == Issue("", 3, "T", "")


def test_the_label_and_the_associations_are_configurable():
    assert read(payload(association="CONTRIBUTOR"), associations=["contributor"]).number == 7
    assert read(payload(action="labeled", label="agent"), label="agent").number == 7
    for content, rules in [
        (payload(), {"associations": []}),
        (payload(action="labeled", label="ccmux"), {"label": "agent"}),
        (payload(action="labeled") | {"label": {"name": ""}}, {"label": ""}),
    ]:
        with pytest.raises(Ignored):
            read(content, **rules)


@pytest.mark.parametrize(
    ("event", "content"),
    [
        ("issues", payload(action="edited")),
        ("issues", payload(action="unlabeled", label="ccmux")),
        ("issues", payload(action="labeled")),
        ("issues", payload(action="labeled", label="bug", labels=[{"name": "ccmux"}])),
        ("issue_comment", payload()),
        ("push", {}),
    ],
)
def test_the_rest_is_ignored(event, content):
    with pytest.raises(Ignored):
        read(content, event)


@pytest.mark.parametrize(
    "content",
    [
        *(b"", b"{", b"[]", b"null", b"{}", b"\xff", b"payload=", b"other=1", b'{"action": "opened"}'),
        pytest.param(b'{"a":' * 200_000, id="deep"),
        json.dumps(payload()).encode().replace(b"Monday", b"\xff"),
        *(payload(number=number) for number in ("7", "../x", 0, -1, 1.5, True, None, 10**30)),
        payload(title=None),
        payload(title="\ud800"),
        payload(body=["x"]),
        payload(association=None, author_association=None),
        payload() | {"repository": {}},
        payload() | {"repository": "acme/app"},
    ],
)
def test_malformed_input_is_bad_input(content):
    with pytest.raises(BadInput):
        read(content)


@given(st.text(), st.text())
def test_both_content_types_carry_any_text(title, body):
    document = json.dumps(payload(title=title, body=body), ensure_ascii=False)
    for sent in (document, "\ufeff" + document + "\r\n", urlencode({"payload": document})):
        assert read(sent.encode()) == Issue("acme/app", 7, title, body)


@given(
    st.sampled_from(["opened", "labeled"]),
    st.dictionaries(st.sampled_from(["action", "issue", "label", "repository", "sender"]), JSON, max_size=1),
    st.dictionaries(st.sampled_from(["number", "title", "body", "user", "author_association"]), JSON, max_size=1),
)
def test_no_payload_starts_a_strangers_run_or_raises_anything_else(action, outer, inner):
    content = payload(action=action, association="NONE", label="bug")
    content["issue"] |= inner
    with contextlib.suppress(BadInput, Ignored):
        assert not read(content | outer)


@given(st.text(st.characters()), st.text(st.characters()))
def test_any_header_can_be_compared_with_any_secret(given, expected):
    assert github.same_secret(expected, expected)
    assert github.same_secret(given, expected) == (given == expected)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Acme/App.git",
        "https://user:word@github.com/acme/app/",
        "git@github.com:acme/app.git",
        "ssh://git@ssh.github.com:443/acme/app",
        "work:acme/app",
    ],
)
def test_every_form_of_remote_names_its_repository(url):
    assert routing.repository_at(url) == "acme/app"


def project_for(content):
    return routing.Router(config.load()).project_of(read(content)).name


def test_the_remote_picks_the_project_before_the_name_does(lab):
    app, fork, work = (lab.make_repo(name) for name in ("app", "fork", "work"))
    lab.git(fork, "remote", "add", "upstream", "https://github.com/acme/app")
    lab.git(fork, "remote", "add", "other", "https://github.com/acme/lib")
    lab.git(work, "remote", "add", "origin", "git@github.com:Acme/App.git")
    configure(lab, app, fork, work)
    found = {name: project_for(payload(repository=name)) for name in ("acme/app", "acme/lib", "ann/App", None)}
    assert found == {"acme/app": "work", "acme/lib": "fork", "ann/App": "app", None: "app"}
    for unknown in ("acme/app2", "me/lib", "x/../code/app2", "x/."):
        with pytest.raises(Ignored, match="no project"):
            project_for(payload(repository=unknown))


def test_a_project_that_cannot_be_used_is_an_error_and_a_missing_default_is_not(lab):
    configure(lab, projects={"app": {"path": "~/gone"}})
    with pytest.raises(NotFound):
        project_for(payload())
    with pytest.raises(Ignored, match="defaultProject"):
        project_for(payload(repository=None))


def test_the_default_branch_is_the_remotes_or_else_a_usual_one(lab):
    repo = lab.make_repo(branch="develop")
    found = [routing.default_branch(Git(repo))]
    for command in (
        "branch master",
        "branch main",
        "config init.defaultBranch develop",
        "symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/release/2",
        "update-ref refs/remotes/origin/release/2 HEAD",
        "branch release/2",
    ):
        lab.git(repo, *command.split())
        found.append(routing.default_branch(Git(repo)))
    assert found == [
        None,
        *((name, name) for name in ("master", "main", "develop", "develop")),
        ("release/2", "origin/release/2"),
        ("release/2", "release/2"),
    ]


def test_a_stranger_cannot_get_the_label_from_an_issue_template(lab, repo):
    configure(lab, repo)
    own = payload(action="labeled", label="ccmux", association="NONE")
    assert project_for(own) == "app"  # a member whose membership is private looks like this
    lab.commit(repo, ".github/ISSUE_TEMPLATE/bug.yml", 'name: Bug\nlabels: ["bug", "ccmux"]\n')
    with pytest.raises(Ignored, match="issue template"):
        project_for(own)
    assert project_for(own | {"sender": {"login": "maintainer"}}) == "app"
    assert project_for(payload(action="labeled", label="ccmux")) == "app"
