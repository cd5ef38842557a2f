"""The few actions of the main path, in Chromium and in Firefox.

Playwright drives only its own build of Firefox, so an ordinary one is spoken to in WebDriver BiDi.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

PATIENCE = 180  # seconds: a worker may have to compile its kernels
_FIND = """[...document.querySelectorAll({})]
    .find((each) => each.textContent.includes({}) && each.checkVisibility())"""
_MIDDLE = """((each) => {{
    each?.scrollIntoView({{ block: "nearest" }});
    const box = each?.getBoundingClientRect();
    return box && !each.disabled && [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
}})({})"""


def installed(program):
    if not shutil.which(program) and os.environ.get("CI") != "true":
        pytest.skip(f"needs {program} on the PATH")
    return program


class Browser:
    def see(self, selector, text=""):
        """Wait for an element with this text, and give the point at its middle."""
        script, deadline = (
            _MIDDLE.format(_FIND.format(json.dumps(selector), json.dumps(text))),
            time.time() + PATIENCE,
        )
        while not (point := self.evaluate(script)):
            assert time.time() < deadline, (
                f"No {selector} has {text!r} in: {self.evaluate('document.body.innerText')}"
            )
            time.sleep(0.25)
        return point

    def click(self, selector, text=""):
        self.click_at(*self.see(selector, text))


class Chromium(Browser):
    def __init__(self, page):
        self.open, self.evaluate, self.choose = page.goto, page.evaluate, page.set_input_files
        self.click_at, self.type = page.mouse.click, page.keyboard.type


class Firefox(Browser):
    def __init__(self, socket):
        self.socket, self.errors = socket, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE)))["type"] == "event":
            self.errors += [message["params"]["text"]] * (message["params"]["level"] == "error")
        assert message["type"] == "success", message
        return message["result"]

    def open(self, link):
        self.send("browsingContext.navigate", context=self.context, url=link, wait="complete")

    def run(self, script):
        answer = self.send(
            "script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return answer["result"]

    def evaluate(self, script):
        return json.loads(
            self.run(f"Promise.resolve({script}).then((v) => JSON.stringify(v ?? null))")["value"]
        )

    def choose(self, selector, paths):
        element = {"sharedId": self.run(f"document.querySelector({json.dumps(selector)})")["sharedId"]}
        self.send("input.setFiles", context=self.context, element=element, files=list(map(str, paths)))

    def act(self, kind, actions):
        self.send(
            "input.performActions",
            context=self.context,
            actions=[{"type": kind, "id": kind, "actions": actions}],
        )

    def click_at(self, x, y):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def type(self, text):
        keys = text.replace("\n", "\ue006")  # WebDriver's code for Return
        self.act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])


@contextmanager
def firefox(program, profile):
    """A headless Firefox that can look up no host name. It fails on a console error."""
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\n')
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with (log := profile / "log").open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            while not (found := re.search(r"listening on (ws://127.0.0.1:\d+)\n", log.read_text())):
                assert process.poll() is None, log.read_text()
                time.sleep(0.25)
            with connect(
                f"{found[1]}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None
            ) as socket:
                yield (browser := Firefox(socket))
                assert browser.errors == []
        finally:
            process.terminate()
