"""MCP's own reference servers, from npm and PyPI. `make test-mcp` runs these tests, which download them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import require_program

FROM_NPM = [f"@modelcontextprotocol/server-{name}" for name in ("everything", "filesystem", "memory")]
FROM_PYPI = ["mcp-server-git", "mcp-server-time"]


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """The folder that holds them. Name one in MCP_REFERENCE_DIR to keep it between runs."""
    folder = Path(os.environ.get("MCP_REFERENCE_DIR") or tmp_path_factory.mktemp("mcp"))
    if not (folder / "node_modules").exists():
        subprocess.run([require_program("npm"), "install", "--silent", "--prefix", folder, *FROM_NPM], check=True)
    if not (folder / "py").exists():
        subprocess.run([sys.executable, "-m", "venv", folder / "py"], check=True)
        subprocess.run([folder / "py/bin/pip", "install", "--quiet", *FROM_PYPI], check=True)
    return folder
