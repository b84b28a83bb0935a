"""A file's extended attributes, which hold its ACL too. Python reaches them only on Linux."""

import errno
import os
from contextlib import suppress

ACL = "system.posix_acl_access"
# These vouch for the old bytes, so even a write in place would drop or renew them.
TIED_TO_THE_CONTENT = ("security.capability", "security.ima", "security.evm")


def read(handle: int) -> dict[str, bytes]:
    return {name: os.getxattr(handle, name) for name in _names(handle) if name not in TIED_TO_THE_CONTENT}


def replace(handle: int, attributes: dict[str, bytes]) -> None:
    present = read(handle)
    if ACL in present and ACL not in attributes:
        # A new file inherits its folder's default ACL, which could open it to people whom the old one kept out.
        os.removexattr(handle, ACL)
    # The ACL comes last, since it may take away the permission to set the others.
    for name in sorted(attributes, key=lambda name: name == ACL):
        if present.get(name) != attributes[name]:
            _set(handle, name, attributes[name])


def _names(handle: int) -> list[str]:
    if not hasattr(os, "listxattr"):
        return []
    try:
        return os.listxattr(handle)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


def _set(handle: int, name: str, value: bytes) -> None:
    if name.startswith("security."):
        # The system's policy gives the file a label of its own, and may let nobody choose another.
        with suppress(OSError):
            os.setxattr(handle, name, value)
        return
    try:
        os.setxattr(handle, name, value)
    except OSError as error:
        raise OSError(error.errno, f"the file's attribute {name} could not be kept") from None
