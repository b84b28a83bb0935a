import os
import struct

import pytest

from review_app.access import Access
from review_app.storage import disk

ACL = "system.posix_acl_access"
NOBODY = 0xFFFFFFFF
# Linux's form of "owner rw, user 1234 r, group none, mask r, others none".
RULES = [(0x01, 6, NOBODY), (0x02, 4, 1234), (0x04, 0, NOBODY), (0x10, 4, NOBODY), (0x20, 0, NOBODY)]
ONE_READER = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *rule) for rule in RULES)


@pytest.fixture
def file(scratch):
    (scratch / "f").write_text("old")
    try:
        os.setxattr(scratch / "f", "user.origin", b"\0mine")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    return scratch / "f"


def overwrite(file):
    access = Access("danger-full-access", file.parent, temporary=(), writable=None, trusted=True)
    disk.put(access, file, b"new", file.stat().st_mode, last_check=lambda: None)
    assert file.read_text() == "new"


def test_a_write_keeps_the_files_attributes_and_acl(file):
    os.setxattr(file, ACL, ONE_READER)
    overwrite(file)
    assert os.getxattr(file, "user.origin") == b"\0mine"
    assert os.getxattr(file, ACL) == ONE_READER
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_write_does_not_bring_in_the_folders_default_acl(file):
    os.setxattr(file.parent, "system.posix_acl_default", ONE_READER)
    overwrite(file)
    assert ACL not in os.listxattr(file)
