"""The command behind a real nginx, configured as the manual shows."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

from tests.web.driving import PROXY_NAME, answer, download, free_port, settled, shows_risk, upload

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
MANUAL = Path(__file__).parents[2] / "docs/web.md"
SCRATCH = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
CERTIFICATE = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"


@contextmanager
def nginx(folder, upstream):
    """Only the ports, the name and the folder differ from the manual's."""
    port = free_port()
    site = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    site = site.replace("listen 8443", f"listen 127.0.0.1:{port}").replace(":8000", f":{upstream}")
    site = site.replace("clinic.example.org", PROXY_NAME).replace("/etc/nginx", str(folder))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in SCRATCH)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {} "
        f"http {{ access_log off; {scratch} {site} }}"
    )
    (folder / "passwords").write_text("nurse:{PLAIN}test")
    words = ["openssl", *CERTIFICATE.split(), "-keyout", "clinic.key", "-out", "clinic.pem"]
    subprocess.run(words, cwd=folder, check=True, capture_output=True)
    with subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            while not is_open(port):
                assert process.poll() is None
                time.sleep(0.02)
            yield port
        finally:
            process.terminate()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_the_form_and_a_large_upload_work_behind_nginx(tab, command, served, tmp_path):
    visitor = {
        "ignore_https_errors": True,
        "http_credentials": {"username": "nurse", "password": "test"},
    }
    with nginx(tmp_path, command.port) as port, tab.context.browser.new_page(**visitor) as page:
        page.goto(f"https://{PROXY_NAME}:{port}/risk")
        answer(settled(page), age=55)
        shows_risk(page.locator(".result"), served["illness"].predict_dist({"age": 55}))
        page.get_by_label("Download as").select_option("CSV")
        upload(page, "long.csv", b"age,remark\n" + (b"55," + b"x" * 30_000 + b"\n") * 70)
        assert len(pd.read_csv(download(page).path())) == 70
        page.get_by_role("link", name="the API").click()
        page.get_by_text(f"curl 'https://{PROXY_NAME}:{port}/risk/api/predict").wait_for()
