"""Tells a model what the sandbox permits."""

from pathlib import Path

from review_app.access import Access


def describe_permissions(access: Access) -> str:
    """The words change only with the mode and the workspace's settings, so a provider can keep them cached."""
    if access.writable is None:
        return "There is no sandbox: commands can change all that the user can."
    reads = "any file but Oda's own data"
    if not access.trusted:
        reads = "the account's workspaces and system folders"
    network = "on" if access.network else "off"
    lines = [f"The sandbox lets you read {reads}. Network is {network}."]
    if not access.writable:
        lines.append("Nothing can be written.")
        return "\n".join(lines)
    usual = (access.workspace, *access.temporary, access.cache)
    added = [str(folder) for folder in access.writable if folder not in usual and not _is_git_folder(access, folder)]
    places = ", ".join(["the workspace", "its git folder (not hooks or config)", *added, "$TMPDIR"])
    lines.append(f"You can write in {places} and package caches, so project installs, builds and commits work.")
    return "\n".join(lines)


def _is_git_folder(access: Access, folder: Path) -> bool:
    return access.protects(folder / "hooks")
