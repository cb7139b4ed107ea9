"""Start the app, and drive it in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

PATIENCE_MS = 300_000  # background work has a low priority, and other tests share the cores
SETTLED = """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
    && !document.body.dataset.stale && !document.querySelector('[data-testid=stSkeleton]')"""

KEEP_SOCKET = "WebSocket = class extends WebSocket { constructor(...all) { super(...all); window.socket = this; } }"


@contextmanager
def served(command=(sys.executable, "-m", "riskcore", "app", "--no-browser", "--port"), **options):
    """Yield the address of a fresh server. The command takes the port as its last word."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, **options)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        for _ in range(300):
            with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/_stcore/health"):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@contextmanager
def chromium():
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM") or shutil.which("chromium"), args=flags
        )


class Visitor:
    """One user with a browser of their own. Requests that would leave the machine are noted."""

    def __init__(self, browser, address, path=""):
        self.page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        self.outside = []
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("request", lambda request: self._note(urlsplit(request.url)))
        self.page.on("console", lambda message: message.type == "error" and print(message.text))  # shown on a failure
        self.page.add_init_script(KEEP_SOCKET)
        self.page.goto(f"{address}/{path}")
        self.page.wait_for_selector("h1")
        self.settle()

    def _note(self, url):
        if url.scheme not in ("data", "blob") and url.hostname != "127.0.0.1":
            self.outside.append(url.geturl())

    def settle(self):
        """Wait until the page has stayed quiet for a moment, as a run can end and the next begin."""
        for _ in range(3):
            self.page.wait_for_timeout(150)
            self.page.wait_for_function(SETTLED)
        return self

    def go(self, name):
        self.page.get_by_test_id("stSidebar").get_by_role("link", name=name).click()
        self.page.wait_for_function("name => document.title.startsWith(name)", arg=name)
        return self.settle()

    def click(self, name, role="button", exact=True):
        self.page.get_by_role(role, name=name, exact=exact).click()
        return self.settle()

    def more(self):
        self.page.get_by_test_id("stSidebar").get_by_text("More controls").click()
        return self.settle()

    def reload(self):
        self.page.reload()
        self.page.wait_for_selector("h1")
        return self.settle()

    def frames_of_a_reload(self):
        frames = []
        self.page.once("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        self.reload()
        return frames

    def lose_the_connection(self):
        self.page.evaluate("(window.lost = socket).close()")
        self.page.wait_for_function("socket !== lost && socket.readyState === WebSocket.OPEN")
        return self.settle()

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label)
        box.scroll_into_view_if_needed()
        self.settle()  # a scroll would close its list
        box.click()
        return self.click(option, "option")

    def upload(self, label, *paths):
        uploader = self.page.get_by_test_id("stFileUploader").filter(has_text=label)
        uploader.locator("input[type=file]").set_input_files(paths)
        self.page.wait_for_timeout(1000)
        return self.settle()

    def drop(self, *paths):
        return self.upload("Drop in any file", *paths)

    def download(self, name, path):
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=name).click()
        download.value.save_as(path)
        return path

    def slider(self, label):
        return self.page.get_by_role("slider", name=label)

    def press(self, label, key, times=1):
        for _ in range(times):
            self.slider(label).press(key)
        return self.settle()

    @property
    def verdict(self):
        return self.page.locator(".verdict").first.inner_text()

    @property
    def problems(self):
        return self.page.locator(".problem, [data-testid=stException]").all_inner_texts()

    @property
    def map(self):
        self.page.wait_for_timeout(700)
        return self.page.get_by_test_id("stDeckGlJsonChart").last.screenshot()
