"""The page, used in a real browser."""

import json
import os
import re
from unittest import mock

import pytest

from ccmux import masking
from ccmux.history import database
from tests.support.chromium import Chromium
from tests.support.history import Transcript, answer, call, stamp, titled, total, user
from tests.support.lab import Lab, put, wait_for
from tests.support.leaks import github_token
from tests.support.page import serving

TOKEN = github_token()
BLANK = "data:text/html,<main>"
MARKDOWN = """## Plan

3. **Bold** and `code`

| a | b |
|---|---|
| 1 | 2 |

![pixel](http://127.0.0.1:9/x.png) [site](http://127.0.0.1:9/) <script>document.title = 'owned'</script>
"""
IN_SIGHT = """{
    const box = document.querySelector(%r).getClientRects()[0];
    document.elementFromPoint(box.x + 2, box.y + box.height / 2).closest('.target') !== null;
}"""
# The texts whose contrast with what is behind them is under 4.5, by the formula of WCAG 2.
FAINT = """{
    const light = (colour) => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map((v) => v / 255)
            .map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (it) => {
        const colour = getComputedStyle(it).backgroundColor;
        return colour.startsWith("rgba") ? behind(it.parentElement) : colour;
    };
    [...document.querySelectorAll("body *")].filter((it) => [...it.childNodes].some((it) => it.data?.trim()))
        .filter((it) => Math.abs(Math.log(light(getComputedStyle(it).color) / light(behind(it)))) < Math.log(4.5))
        .map((it) => it.textContent);
}"""


def small_talk(first, count):
    return [answer(f"Remark {number}.") for number in range(first, first + count)]


def write_history(lab):
    edit = {"file_path": "/work/app/a.py", "old_string": "keep\nold line", "new_string": "keep\nnew line"}
    chat = Transcript(
        titled("Deploy"),
        user("Ship it"),
        *small_talk(0, 150),
        *call("Bash", {"command": "cat settings"}, "filler\n" * 3000 + f"token {TOKEN} okapi"),
        *call("Bash", {"command": "git push --force origin main"}, "forced"),
        *call("Bash", {"command": "chmod 777 x"}, "The user doesn't want to proceed", error=True),
        *call("Edit", edit, "done"),
        answer(MARKDOWN),
        user("Mind the zebra"),
        *small_talk(150, 150),
    )
    weekly = (answer(timestamp=stamp(week * 7 * 86400)) for week in range(1, 20))
    Transcript(titled("Long ago"), user("Hello"), *weekly, answer(model="home-made"))
    Transcript(titled("Never used"))
    put(lab.home / ".claude/settings.json", json.dumps({"permissions": {"allow": ["Bash(python:*)"]}}))
    return chat


@pytest.fixture(scope="module")
def browser():
    """One for all the tests, since it is slow to start."""
    with Lab() as lab, Chromium(lab) as browser:
        yield browser


@pytest.fixture(scope="module")
def ui():
    """One for the tests that change nothing. It has its `chat`, and the `usd` that `ccmux cost` gives."""
    with Lab() as lab:
        with mock.patch.dict(os.environ, lab.env, clear=True):
            chat = write_history(lab)
            usd = total().usd
        with serving(lab) as ui:
            ui.chat, ui.usd = chat, usd
            yield ui


@pytest.fixture
def tab(browser):
    browser.go(BLANK)
    browser.events.clear()
    yield browser
    assert [it for it in browser.errors() if "exceptionDetails" in it] == []


@pytest.fixture
def page(tab, ui):
    visit(tab, ui.url)
    return tab


def visit(page, url):
    """In the same tab."""
    page.evaluate("document.querySelector('main').remove()")
    page.call("Page.navigate", url=url)
    page.settle()


def search(page, words):
    page.evaluate("{ const it = document.getElementById('search'); it.focus(); it.select(); }")
    page.call("Input.insertText", text=words)
    page.settle()
    return page.text(".results")


def test_every_finding_leads_to_its_place(page, ui):
    page.click(".step a", "Rotate 1 secret")
    page.click("tbody td")
    assert page.texts(".target mark") == [masking.masked(TOKEN)]
    assert page.evaluate(IN_SIGHT % "mark")
    assert TOKEN not in page.evaluate("document.body.textContent")
    page.click("button", "Copy")
    page.wait_for("Copied")
    assert page.clipboard() == f"ccmux resume {ui.chat.id}"

    page.click("nav a", "Actions")
    page.click("tbody td", "force push")
    assert page.texts(".target") == ["git push --force origin main"]
    assert page.evaluate(IN_SIGHT % ".target")
    assert page.texts("details.call[open] .output") == ["forced"]
    assert page.texts("summary .badge") == ["refused"]
    page.click("summary", "Edit")
    assert [text.strip() for text in page.texts("del, ins")] == ["- old line", "+ new line"]
    assert page.texts(".markdown :is(h4, ol[start='3'] strong, code, td)") == ["Plan", "Bold", "code", "1", "2"]
    assert "[image: pixel] (http://127.0.0.1:9/x.png) site (http://127.0.0.1:9/) <script>" in page.text("main")
    assert page.texts(".part :is(img, script, a:not([href^='#']))") == []

    page.click("nav a", "Conversations")
    assert "Long ago" not in search(page, "zebra")
    page.click("a.hit")
    assert (page.text(".target"), page.text("mark")) == ("Mind the zebra", "zebra")
    page.click("nav a", "Conversations")
    assert "Tool calls and their output were not searched" in search(page, "okapi")
    page.click("#tools")
    page.click("a.hit", "okapi")
    assert page.evaluate(IN_SIGHT % "mark")

    page.click("nav a", "Cost")
    page.click("tbody a", "Deploy")
    seen = page.texts("article")
    while "Later" in page.text("main"):
        page.click(".pager a", "Later")
        seen += page.texts("article")
    assert re.findall(r"Remark (\d+)", "".join(seen)) == list(map(str, range(300)))
    assert page.errors() == []
    assert [url for url in page.requests() if not url.startswith(ui.url)] == []


def test_the_counts_agree_and_every_view_has_an_address(page, ui):
    def view():
        return page.evaluate("location.href"), page.text("main")

    for position in range(1, 4):
        page.click("nav a", "Overview")
        figure = page.text(f".tile:nth-child({position}) strong")
        page.click(f".tile:nth-child({position})")
        assert len(page.texts("tbody tr")) == int(figure) > 0
    assert "`" not in page.text("main") and "ccmux posture --fix" in page.texts("td code")
    page.click("nav a", "Overview")
    page.click("main a", "3 conversations")
    assert len(page.texts("tbody tr")) == 3
    page.click("nav a", "Conversations")
    assert "2 of 3 conversations. Show the 1 with no prompt" in page.text("main")

    page.click("nav a", "Cost")
    assert len(page.texts(".weeks tbody tr")) == 20 and re.search(r", 20\d\d", page.text(".weeks td"))
    assert f"${ui.usd:.2f}+ in all" in page.text("main")
    assert [row.endswith("+") for row in page.texts("main > .card tbody tr")] == [False, True]
    page.click("#sort-cost")
    page.click("#weeksort-week")
    assert page.texts("main > .card tbody a") == ["Long ago", "Deploy"]
    assert page.texts(".weeks tbody tr")[-1].endswith("+")
    before = view()
    page.click("tbody a", "Deploy")
    page.evaluate("history.back()")
    wait_for(lambda: view() == before, view)
    page.evaluate("document.querySelector('main').remove()")
    page.call("Page.reload")
    wait_for(lambda: view() == before, view)
    page.go(before[0])
    assert view() == before
    page.evaluate("location.hash = 'nonsense'")
    page.settle()
    assert "no such view" in page.text("[role=alert]")


def test_the_keyboard_alone_is_enough(page):
    def tab_to(selector):
        for _ in range(40):
            if page.evaluate(f"document.activeElement.matches({selector!r})"):
                return
            page.press("Tab")
        pytest.fail(f"Tab does not reach {selector}")

    page.click("nav a", "Posture")
    tab_to("tbody tr:last-child")
    page.click("nav a", "Actions")
    tab_to("#severity")
    page.press("ArrowDown")
    page.settle()
    page.press("ArrowDown")
    page.wait_for("1 of 2 actions")
    tab_to("tbody a")
    page.press("Enter")
    wait_for(lambda: page.evaluate("document.activeElement.matches('.target')"), page.text)
    page.evaluate("history.back()")
    wait_for(lambda: page.evaluate("document.activeElement.matches('tbody a')"), page.text)


def test_narrow_or_wide_and_light_or_dark_the_same_facts_are_legible(page, ui):
    views = ("overview", "secrets", "actions", "posture", "cost", "conversations?q=zebra")
    for view in (*views, f"secret?id={masking.fingerprint(TOKEN)}", f"conversation?id={ui.chat.id}&line=159"):
        page.evaluate(f"location.hash = {view!r}")
        page.settle()
        facts = []
        for scheme, width in (("light", 1280), ("dark", 820), ("light", 360)):
            page.look(scheme, (width, 900))
            assert page.evaluate(FAINT) == [], (view, scheme)
            outside = "[...document.querySelectorAll('td, .command, nav a, main')].filter((it) => "
            assert page.evaluate(f"{outside}it.getBoundingClientRect().right > {width}).length") == 0, (view, width)
            facts.append([" ".join(row.split()) for row in page.texts("tbody tr")])
        assert facts[0] == facts[1] == facts[2]
    assert page.screenshot("light") != page.screenshot("dark")


def test_a_reload_shows_the_present_and_a_search_says_what_became_of_it(lab, tab):
    def reload():
        tab.evaluate("document.querySelector('main').remove()")
        tab.call("Page.reload")
        tab.settle()

    def shown(view):
        tab.click("nav a", view)
        return tab.text("main")

    with serving(lab) as ui:
        visit(tab, ui.url)
        for view in ("Overview", "Secrets", "Actions", "Cost", "Conversations"):
            assert "No conversations were found in ~/.claude/projects" in shown(view)
        Transcript(titled("Deploy"), user("Mind the zebra"), *call("Bash", {"command": "sudo ls"}, f"token {TOKEN} ok"))
        reload()
        assert "sudo ls" in shown("Actions") and "Deploy" in shown("Conversations")

        typed = "{ search.value = 'zeb'; search.oninput(); document.querySelector('.results').innerText; }"
        assert tab.evaluate(typed) == "Searching…"
        assert "at most 500 characters" in search(tab, "x" * 9000)
        lab.ccmux("redact", "--all", "-y")
        assert "Mind the zebra" in search(tab, "zebra")
        database.discard()
        total()  # makes an index that has no text
        assert "Mind the zebra" in search(tab, "mind")
        shown("Secrets")
        tab.click("tbody td")
        assert "token [REDACTED] ok" in tab.text(".target")
        reload()
        assert "No secret was found" in shown("Secrets")
        shown("Conversations")
    assert "ccmux ui does not answer" in search(tab, "zebra")
