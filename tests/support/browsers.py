"""Headless Chromium and Firefox, driven over WebDriver BiDi on loopback."""

import base64
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PROGRAMS = {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr firefox"]}
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Right": "\ue014", "Down": "\ue015", "Shift": "\ue008"}
_PATIENCE = 120
_CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-smooth-scrolling"),
]
# Under remote control Firefox turns most of its background traffic off by itself.
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "general.smoothScroll": False,
    "dom.w3c_touch_events.enabled": 1,
}


def programs_of(name):
    """The paths of the programs that the browser needs, or None if one is absent."""
    paths = [next(filter(None, map(shutil.which, own.split())), None) for own in PROGRAMS[name]]
    return None if None in paths else paths


@contextmanager
def started(name, is_dark=False):
    """One browser with one tab, and a profile that is thrown away."""
    from websockets.sync.client import connect

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        start = _start_chromium if name == "chromium" else _start_firefox
        address = start(stack, folder, programs_of(name), is_dark)
        socket = connect(address, max_size=None, proxy=None, ping_interval=None)
        yield Browser(name, stack.enter_context(socket), folder)


def _start_chromium(stack, folder, programs, is_dark):
    browser, driver = programs
    port = _run(stack, folder, [driver, "--port=0"], r"successfully on port (\d+)")
    flags = [*_CHROMIUM_FLAGS, f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + ["--force-dark-mode"] * is_dark
    wanted = {"webSocketUrl": True, "goog:chromeOptions": {"binary": browser, "args": flags}}
    body = json.dumps({"capabilities": {"alwaysMatch": wanted}}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}/session", body, _PATIENCE) as reply:
        return json.load(reply)["value"]["capabilities"]["webSocketUrl"]


def _start_firefox(stack, folder, programs, is_dark):
    profile = folder / "profile"
    profile.mkdir()
    scheme = {"layout.css.prefers-color-scheme.content-override": 0 if is_dark else 1}
    preferences = (_FIREFOX_PREFERENCES | scheme).items()
    lines = [f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in preferences]
    (profile / "user.js").write_text("".join(lines))
    command = [*programs, "--headless", "--no-remote", "--profile", profile]
    address = _run(stack, folder, [*command, "--remote-debugging-port", "0"], r"on (ws://\S+)\n")
    return f"{address}/session"


def _run(stack, folder, command, announcement):
    """Start a program, to be ended with all its children, and wait for it to say where it is."""
    log = folder / "log.txt"
    settings = os.environ | {"HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with log.open("w") as file:
        process = subprocess.Popen(
            command, stdout=file, stderr=file, env=settings, start_new_session=True
        )

    @stack.callback
    def end():
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    deadline = time.monotonic() + _PATIENCE
    while not (found := re.search(announcement, log.read_text())):
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
        time.sleep(0.05)
    return found[1]


class Browser:
    """``errors`` gathers what the pages' scripts throw."""

    def __init__(self, name, socket, folder):
        self.name, self.errors = name, []
        self._socket, self._folder, self._numbers = socket, folder, itertools.count(1)
        self._size = None
        if name == "firefox":
            self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def open(self, page, fragment="", width=1200, height=900):
        """Load a page's text from a new file."""
        file = self._folder / f"{next(self._numbers)}.html"
        file.write_text(page, encoding="utf-8")
        self.resize(width, height)
        self.visit(file.as_uri() + fragment)

    def visit(self, address):
        self._in_tab("browsingContext.navigate", url=address, wait="complete")

    def reload(self):
        self._in_tab("browsingContext.reload", wait="complete")

    def resize(self, width, height):
        if (width, height) != self._size:
            self._size = width, height
            self._in_tab("browsingContext.setViewport", viewport={"width": width, "height": height})

    def run(self, body):
        """Run the body of an async function in the page, and give what it returns."""
        reply = self._send(
            "script.evaluate",
            expression=f"(async () => {{ {body} }})().then((x) => JSON.stringify(x ?? null))",
            target={"context": self._tab},
            awaitPromise=True,
        )
        if reply["type"] == "exception":
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return json.loads(reply["result"]["value"])

    def press(self, *keys, holding=None):
        """Real key presses. Each is a character, or a name from ``KEYS``."""
        values = [KEYS.get(key, key) for key in keys]
        actions = [{"type": kind, "value": v} for v in values for kind in ("keyDown", "keyUp")]
        if holding:
            down, up = ({"type": kind, "value": KEYS[holding]} for kind in ("keyDown", "keyUp"))
            actions = [down, *actions, up]
        self._act({"type": "key", "id": "keys", "actions": actions})

    def drag(self, *strokes, pointer="mouse"):
        """Real pointers that move at once. A stroke is a list of (x, y), or one to click."""
        sources = []
        for number, points in enumerate(strokes):
            first, *rest = ({"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in points)
            down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
            source = {"type": "pointer", "id": f"{pointer} {number}"}
            source |= {"parameters": {"pointerType": pointer}, "actions": [first, down, *rest, up]}
            sources.append(source)
        self._act(*sources)

    def screenshot(self, origin="viewport"):
        reply = self._in_tab("browsingContext.captureScreenshot", origin=origin)
        return base64.b64decode(reply["data"])

    def pdf(self):
        """The page, printed on A4."""
        size = {"width": 21.0, "height": 29.7}
        reply = self._in_tab("browsingContext.print", page=size, background=True, shrinkToFit=False)
        return base64.b64decode(reply["data"])

    def _act(self, *sources):
        self._in_tab("input.performActions", actions=sources)

    def _in_tab(self, method, **parameters):
        return self._send(method, context=self._tab, **parameters)

    def _send(self, method, **parameters):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (reply := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            if reply.get("params", {}).get("type") == "javascript":
                self.errors.append(reply["params"]["text"])
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['error']}: {reply['message']}")
        return reply["result"]
