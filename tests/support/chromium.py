"""Headless Chromium, driven over its debugging pipe."""

import base64
import itertools
import json
import os
import shutil
import subprocess

from tests.support.lab import wait_for

PROGRAM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if os.getuid() == 0 else []),
)


class Chromium:
    def __init__(self, lab):
        assert PROGRAM, "Chromium is not on PATH"
        self.events, self._ids, self._session = [], itertools.count(1), {}
        # It takes commands on descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command = [*shell, PROGRAM, *FLAGS, f"--user-data-dir={lab.root / 'chromium'}"]
        self._process = subprocess.Popen(command, env=lab.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._unread = b""
        self._open_tab()

    def _open_tab(self):
        self._session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.look()

    def call(self, method, **params):
        number = next(self._ids)
        self._process.stdin.write(
            json.dumps({"id": number, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != number:
            self.events.append(message)
        return message.get("result", {})

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        return None if "exceptionDetails" in answer else answer.get("result", {}).get("value")

    def text(self, selector="body"):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText") or ""

    def wait_for(self, words, selector="body"):
        wait_for(lambda: words in self.text(selector), lambda: f"{words!r} in:\n{self.text(selector)}\n{self.errors()}")
        return self.text(selector)

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((it) => it.innerText)")

    def settle(self):
        """Wait until the page has loaded what its address names. The frame lets a change of address be noticed."""
        ready = "document.querySelector('main') && !document.querySelector('[role=status]')"
        script = f"new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(Boolean({ready})))))"
        wait_for(lambda: self.evaluate(script), self.text)

    def go(self, url):
        """In a new tab."""
        self._open_tab()
        self.call("Page.navigate", url=url)
        self.settle()

    def click(self, selector, words=""):
        """With the mouse, on the first such element that has the words."""
        point = self.evaluate(f"""{{
            const it = [...document.querySelectorAll({selector!r})].find((it) => it.innerText.includes({words!r}));
            it.scrollIntoView({{ block: "center" }});
            const box = it.getClientRects()[0];
            ({{ x: box.x + box.width / 2, y: box.y + box.height / 2 }});
        }}""")
        assert point, f"no {selector} has {words!r} in:\n{self.text()}"
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.settle()

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r"), "ArrowDown": (40, "")}[key]
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)

    def clipboard(self):
        self.call("Browser.grantPermissions", permissions=["clipboardReadWrite"])
        return self.evaluate("navigator.clipboard.readText()")

    def errors(self):
        logged = (
            it["params"] for it in self.events if it.get("method") in ("Log.entryAdded", "Runtime.exceptionThrown")
        )
        return [it for it in logged if it.get("entry", {}).get("level", "error") == "error"]

    def requests(self):
        return [it["params"]["request"]["url"] for it in self.events if it["method"] == "Network.requestWillBeSent"]

    def look(self, scheme="light", size=(1280, 900)):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call(
            "Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1, mobile=False
        )

    def screenshot(self, *look):
        self.look(*look)
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.terminate()
        self._process.communicate()
