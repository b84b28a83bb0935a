import os
import shutil

import pytest


def require_program(*names):
    """The first of these programs that is on PATH. Without one the test is skipped, except in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    return cannot_run(f"{names[0]} is not installed")


def cannot_run(reason):
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
