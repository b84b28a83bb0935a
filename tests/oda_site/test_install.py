"""The wheel works outside the checkout. A git URL installs by building the same wheel."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_installed_program_serves_its_pages_static_files_and_tour(scratch):
    target = scratch / "site"
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", *install, CHECKOUT], check=True)
    folders = {"ODA_DATA_DIR": str(scratch / "data"), "ODA_WORKSPACES_DIR": str(scratch / "workspaces")}
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(target)} | folders
    command = [target / "bin" / "oda", "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, env=environment, cwd=scratch, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = httpx2.URL(server.stdout.readline().split()[1])
            browser = httpx2.Client(base_url=link.join("/"), follow_redirects=True, timeout=60)
            page = browser.get(link).text
            assets = re.findall(r'"(/static/[^"]+)"', page)
            assert {browser.get(asset).status_code for asset in assets} == {200}
            [token] = [value for name, value in browser.cookies.items() if "csrf" in name]
            tour = browser.post("/tour/", headers={"X-CSRFToken": token})
            assert "A tour of Oda" in tour.text
        finally:
            server.terminate()
    assert {".gitignore", "basket.py"} <= {path.name for path in (scratch / "workspaces").rglob("*")}
