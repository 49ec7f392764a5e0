"""Driving headless Chromium through its DevTools pipe."""

import base64
import contextlib
import json
import os
import select
import subprocess
import time
from pathlib import Path

PATIENCE_S = 90
KEY_CODES = {"Enter": 13, "Escape": 27, "Tab": 9}


class Browser:
    """One tab. `problems` gathers what its console shows, and `requests` what it fetches."""

    def __init__(self, chromium, directory, port=None):
        """With a port of this machine, http://served.localhost leads there."""
        served = f"MAP served.localhost 127.0.0.1:{port}, " if port else ""
        flags = "--headless --no-sandbox --disable-gpu --no-first-run --no-zygote"
        offline = ("--disable-background-networking",
                   f"--host-resolver-rules={served}MAP * ~NOTFOUND")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh", chromium,
             *flags.split(), *offline, f"--user-data-dir={directory}", "--remote-debugging-pipe"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
        )
        self.unread = b""
        self.serial = 0
        self.session = {}
        self.problems = []
        self.requests = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(1280, 800)

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has exited"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.serial += 1
        message = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.serial:
            event = reply.get("method")
            if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
                self.problems.append(reply["params"])
            elif event == "Network.requestWillBeSent":
                self.requests.append(reply["params"]["request"]["url"])
        assert "error" not in reply, reply
        return reply["result"]

    def ask(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, script):
        deadline = time.monotonic() + PATIENCE_S
        while not self.ask(script):
            assert time.monotonic() < deadline, (script, self.problems)
            time.sleep(0.02)

    def settle(self):
        self.ask("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def load(self, method, **params):
        """Wait for the new document that a command brings."""
        self.ask("window.isOld = true")
        self.problems, self.requests = [], []
        self.call(method, **params)
        self.wait_for("!window.isOld && document.readyState === 'complete'")

    def open(self, path, fragment=""):
        if "#" in self.ask("location.href") or fragment:
            self.load("Page.navigate", url="about:blank")
        self.load("Page.navigate", url=Path(path).resolve().as_uri() + fragment)

    def reload(self):
        self.load("Page.reload")
        self.wait_for_page()

    def open_page(self, path, fragment=""):
        """Open a page of tacho's. Gives the seconds that it took to become usable."""
        self.open(path, fragment)
        return self.wait_for_page()

    def wait_for_page(self):
        self.wait_for("!document.querySelector('#summary').textContent.startsWith('Loading')")
        self.settle()
        assert not self.problems, self.problems
        return self.ask("performance.getEntriesByName('usable')[0].startTime") / 1000

    def travel(self, steps):
        """Back, or Forward, within one document."""
        self.ask(f"""new Promise(done => {{
            addEventListener('popstate', () => done(), {{ once: true }});
            history.go({steps});
        }})""")
        self.settle()

    def leave(self, script, selector):
        """Run a script that leads to another document, which has such an element."""
        self.ask(f"void setTimeout(() => {{ {script} }})")
        deadline = time.monotonic() + PATIENCE_S
        while True:
            # A question fails if its document goes away meanwhile.
            with contextlib.suppress(AssertionError):
                if self.ask(f"document.readyState === 'complete' && "
                            f"!!document.querySelector({selector!r})"):
                    return
            assert time.monotonic() < deadline, script
            time.sleep(0.02)

    def resize(self, width, height, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=scale, mobile=False)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme},
                    {"name": "prefers-reduced-motion", "value": "reduce"}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def each(self, selector, expression):
        """`expression` for each element `e` that matches."""
        return self.ask(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def text(self, selector):
        """What the user sees in the first element that matches."""
        return self.each(selector, "e.checkVisibility() ? e.textContent : ''")[0]

    def point(self, selector, across=0.5, down=None):
        """A share of the way across an element, and some pixels or else half the way down it."""
        box = self.each(selector, "e.getBoundingClientRect().toJSON()")[0]
        down = box["height"] / 2 if down is None else down
        return {"x": box["x"] + box["width"] * across, "y": box["y"] + down}

    def hover(self, point):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        self.settle()

    def drag(self, start, end):
        for kind, point in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.settle()

    def click(self, selector, **where):
        point = self.point(selector, **where)
        self.drag(point, point)

    def press(self, *keys, shift=False):
        for key in keys:
            text = key if len(key) == 1 else "\r" if key == "Enter" else ""
            common = {"key": key, "modifiers": 8 * shift,
                      "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **common)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)
        self.settle()

    def pick(self, selector, start):
        """Choose the option of a menu that starts with this text."""
        option = f"[...e.options].find(o => o.text.startsWith({json.dumps(start)}))"
        self.each(selector, f"[e.value = {option}.value, e.dispatchEvent(new Event('change'))]")

    def choose_file(self, selector, path):
        field = self.call("Runtime.evaluate", expression=f"document.querySelector({selector!r})")
        self.call("DOM.setFileInputFiles", files=[str(Path(path).resolve())],
                  objectId=field["result"]["objectId"])

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
