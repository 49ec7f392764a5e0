"""Driving headless Firefox through Marionette, as `browser` drives Chromium."""

import base64
import json
import os
import socket
import subprocess
import time
from pathlib import Path

from browser import PATIENCE_S, Browser

KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "Tab": "\ue004",
        "ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
OFFLINE = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}
WATCH = """window.problems = window.problems ||
    (addEventListener('error', event => problems.push(event.message)), [])"""


class Firefox(Browser):
    def __init__(self, firefox, directory):
        prefs = {**OFFLINE, "marionette.port": 0, "dom.events.testing.asyncClipboard": True}
        (directory / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in prefs.items()))
        self.process = subprocess.Popen(
            [firefox, "--headless", "--offline", "--marionette", "--no-remote", "--profile",
             directory], env={**os.environ, "HOME": str(directory)},
            stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.serial = 0
        self.problems, self.requests = [], []
        try:
            self.connect(directory / "MarionetteActivePort")
        except BaseException:
            self.process.kill()
            raise

    def connect(self, port_file):
        deadline = time.monotonic() + 2 * PATIENCE_S
        while not (port_file.exists() and port_file.read_text()):
            assert self.process.poll() is None and time.monotonic() < deadline, "no Firefox"
            time.sleep(0.1)
        with socket.create_connection(("127.0.0.1", int(port_file.read_text()))) as connection:
            connection.settimeout(2 * PATIENCE_S)
            self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")
        self.call("WebDriver:SetTimeouts", script=1000 * PATIENCE_S)
        self.call("WebDriver:SetWindowRect", width=1280, height=900)

    def close(self):
        try:
            self.call("Marionette:Quit", flags=["eForceQuit"])
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.stream.close()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has exited"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, method, **params):
        self.serial += 1
        message = json.dumps([0, self.serial, method, params]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def ask(self, script):
        """The page's policy forbids eval, so the script must be one expression."""
        return self.call("WebDriver:ExecuteScript", script=f"return ({script})", args=[])["value"]

    def settle(self):
        super().settle()
        self.problems = self.ask(WATCH)

    def open(self, path, fragment=""):
        self.call("WebDriver:Navigate", url="about:blank")
        self.call("WebDriver:Navigate", url=Path(path).resolve().as_uri() + fragment)

    def reload(self):
        self.call("WebDriver:Refresh")
        self.wait_for_page()

    def act(self, kind, *actions):
        self.call("WebDriver:PerformActions",
                  actions=[{"type": kind, "id": kind, "actions": actions}])
        self.settle()

    def hover(self, point):
        self.act("pointer", move_to(point))

    def drag(self, start, end):
        self.act("pointer", move_to(start), {"type": "pointerDown", "button": 0}, move_to(end),
                 {"type": "pointerUp", "button": 0})

    def press(self, *keys):
        self.act("key", *({"type": kind, "value": KEYS.get(key, key)}
                          for key in keys for kind in ("keyDown", "keyUp")))

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("WebDriver:TakeScreenshot")["value"]))


def move_to(point):
    return {"type": "pointerMove", "x": round(point["x"]), "y": round(point["y"])}
