import json
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from ccmux import masking, paths
from tests.support.chromium import Chromium
from tests.support.lab import put, wait_for
from tests.support.leaks import Chat, github_token
from tests.support.page import fetch, serving

TOKEN = github_token()
MARKUP = "<img src=x onerror=document.title='owned'>"


@pytest.fixture
def ui(lab):
    """The process, with its `url`, and `opened`: what the browser was given."""
    chat = Chat(lab).prompt(f"{MARKUP} {TOKEN}").bash(f'git push -f "{MARKUP}"').prompt("a zebra").prompt("Bye")
    chat.record("custom-title", customTitle=f"Fix {MARKUP}")
    Chat(lab).record("custom-title", customTitle="Another one")
    put(lab.home / ".claude/settings.json", json.dumps({"permissions": {"allow": ["Bash(python:*)"]}}))
    log = lab.root / "opened"
    lab.program("browser", f'#!/bin/sh\necho "$@" > {log}.new; mv {log}.new {log}')
    with serving(lab, env={"BROWSER": "browser"}) as process:
        process.opened, process.chat = wait_for(lambda: log.exists() and log.read_text().strip()), chat
        yield process


def test_only_the_holder_of_the_token_is_answered_and_nothing_is_changed(lab, ui):
    def files():
        kept = (path for path in lab.home.rglob("*") if paths.cache_dir() not in path.parents)
        return {path: path.read_bytes() for path in kept if path.is_file()}

    parts, before = urlsplit(ui.url), files()
    root, token = f"http://{parts.netloc}", parts.path.strip("/")
    listening = [it.laddr for it in psutil.Process(ui.pid).net_connections() if it.status == "LISTEN"]
    assert listening == [("127.0.0.1", parts.port)]
    for path in (
        "/",
        "/api/lists",
        "/page.js",
        f"/{token[:-1]}/",
        "/%C3%A9/",
        f"/{token}/../server.py",
        f"/{token}/api/x",
    ):
        assert (fetch(root + path).status, fetch(root + path).body) == (404, "")
    for host in ("rebound.invalid", f"127.0.0.1.rebound.invalid:{parts.port}", ""):
        assert fetch(ui.url, Host=host).status == 403
    assert fetch(f"{ui.url}api/lists", "POST").status == 405

    page = fetch(ui.url)
    assert page.headers["Cache-Control"] == "no-store"
    assert page.headers["Referrer-Policy"] == "no-referrer"
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    routes = ("lists", "search?q=img", f"secret?id={masking.fingerprint(TOKEN)}")
    routes += ("search?q=img&tools=1", f"conversation?id={ui.chat.id}&line=2&mark=absent")
    answers = [fetch(f"{ui.url}api/{route}") for route in routes]
    assert all(answer.status == 200 and json.loads(answer.body) and TOKEN not in answer.body for answer in answers)
    assert files() == before

    redirect = Path(urlsplit(ui.opened).path)
    assert token not in ui.opened
    assert not [line for line in lab.command_lines().values() if token in line]
    assert redirect.stat().st_mode & 0o777 == 0o600
    with lab.spawn("ccmux", "ui", "--no-open") as second:
        url = second.stdout.readline()
        second.terminate()
    assert url.startswith("http://127.0.0.1:") and token not in url
    ui.send_signal(signal.SIGINT)
    assert ui.wait(60) == 130
    assert not redirect.exists()


def test_the_browser_is_led_to_the_page_where_markup_stays_text(lab, ui):
    with Chromium(lab) as browser:
        browser.call("Page.navigate", url=ui.opened)
        wait_for(lambda: browser.text("h1") == "1 secret reached the model", browser.text)
        assert sorted(browser.evaluate("[...document.querySelectorAll('rect')].map((it) => it.classList[0])")) == [
            "bar-cost",
            "bar-high",
        ]
        for selector, words in (("nav a", "Actions"), ("tbody td", ""), ("nav a", "Secrets"), ("td a", "1 place")):
            browser.click(selector, words)
            assert MARKUP in browser.text("main")
            assert browser.texts("main img") == []
        assert f"{MARKUP} {masking.masked(TOKEN)}" in browser.text("main")
        assert browser.errors() == []
        assert [url for url in browser.requests() if not url.startswith((ui.url, ui.opened, "data:"))] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux opens a browser with xdg-open")
def test_the_desktop_s_default_browser_is_opened(lab):
    log = lab.root / "opened"
    lab.program("xdg-settings", "#!/bin/sh\necho the-user-s-choice.desktop")
    lab.program("xdg-open", f'#!/bin/sh\ncat "${{1#file://}}" > {log}.new; mv {log}.new {log}')
    with serving(lab, env={"DISPLAY": "made-up"}) as ui:
        assert ui.url in wait_for(lambda: log.exists() and log.read_text())


def test_bad_requests_are_explained_and_open_no_other_file(lab, ui):
    other = put(lab.home / "notes.jsonl", '{"type": "user", "message": {"content": "private"}}\n')
    for route, status, words in (
        (f"search?q={'x' * 501}", 400, "at most 500 characters"),
        (f"conversation?id={ui.chat.id}&at=-1", 400, "whole number"),
        (f"conversation?file={other}", 404, "no such conversation"),
    ):
        answer = fetch(f"{ui.url}api/{route}")
        assert (answer.status, words in answer.body) == (status, True)
    ui.chat.path.unlink()
    assert "can't read" in fetch(f"{ui.url}api/conversation?id={ui.chat.id}").body


def test_the_port_that_is_asked_for_is_used_unless_it_is_taken(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "leave out --port" in lab.refused("ui", "--port", port)
    with serving(lab, "--port", port) as ui:
        assert (urlsplit(ui.url).port, fetch(ui.url).status) == (port, 200)
