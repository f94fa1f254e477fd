"""One browser, and one server with a site under each path, for all the page's tests."""

import shutil
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from howsure.web import create_app
from tests.web import clinic
from tests.web.driving import PROXY_NAME, free_port, settled

SITES = {
    "one": ["illness"],
    "two": ["illness", "score"],
    "three": ["grade", "score", "relapse"],
    "trial": ["therapy"],
}
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def served():
    return {
        name: getattr(clinic, name)()
        for name in ("illness", "score", "grade", "relapse", "therapy")
    }


@pytest.fixture(scope="session")
def sites(served):
    mounts = [
        Mount(f"/{path}", create_app({name: served[name] for name in names}))
        for path, names in SITES.items()
    ]
    return Starlette(routes=mounts)


@pytest.fixture(scope="package")
def address(sites):
    server = uvicorn.Server(uvicorn.Config(sites, log_config=None, access_log=False))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="package")
def command(served, tmp_path_factory):
    """`howsure serve`, in a process of its own."""
    path, port = tmp_path_factory.mktemp("serve") / "illness.howsure", free_port()
    served["illness"].save(path)
    options = ["--port", str(port), "--allow-host", f"{PROXY_NAME}:8443"]
    words = [sys.executable, "-m", "howsure", "serve", path, *options]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Serving on" in process.stderr.readline()
            yield SimpleNamespace(process=process, port=port, url=f"http://127.0.0.1:{port}/")
        finally:
            process.terminate()
        assert not process.stderr.read(), "nothing may be logged"


@pytest.fixture(scope="package")
def tab():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET).new_page()


@pytest.fixture
def visit(tab, address):
    """Opens a site, or any address. No script may fail, and nothing may come from elsewhere."""
    faults, homes = [], ["blob:"]

    def visit(site, width=1280, height=800):
        homes.append(site if "://" in site else f"{address}/{site}/")
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto(homes[-1])
        return settled(tab)

    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Failed to load" in line.text or faults.append(line.text),
        "request": lambda one: one.url.startswith(tuple(homes)) or faults.append(one.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.unroute_all()
    tab.emulate_media(media="null", color_scheme="light")
    assert not faults
