"""Hands a file to the desktop of the computer that Oda runs on, which is outside every sandbox."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display, open_regular

IS_MAC = sys.platform == "darwin"
OPENER = "open" if IS_MAC else "xdg-open"
FAILS_WITHIN_SECONDS = 1
# A desktop runs, installs or follows these even when they are not marked executable.
PROGRAM_SUFFIXES = {
    *(".app", ".appimage", ".desktop", ".exe", ".com", ".msi", ".bat", ".cmd", ".ps1", ".vbs", ".lnk", ".scr"),
    *(".sh", ".bash", ".zsh", ".command", ".tool", ".terminal", ".scpt", ".workflow", ".jar", ".jnlp", ".run"),
    *(".pkg", ".mpkg", ".dmg", ".deb", ".rpm", ".flatpakref", ".snap", ".url", ".webloc", ".fileloc", ".inetloc"),
    *((".py", ".pyw", ".pyc") if IS_MAC else ()),
}
PROGRAM_STARTS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_found() -> bool:
    has_screen = IS_MAC or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(has_screen and shutil.which(OPENER))


def open_file(access: Access, path: Path) -> None:
    with open_regular(access, path, verb="open") as file:
        is_executable = os.fstat(file.fileno()).st_mode & 0o111
        start = file.read(4096)
    looks_like_program = start.startswith(PROGRAM_STARTS) or b"[Desktop Entry]" in start
    if is_executable or looks_like_program or path.suffix.lower() in PROGRAM_SUFFIXES:
        name = display(access.workspace, path)
        raise Refusal(f'Opening "{name}" could run it as a program. Show it in the file manager instead.')
    _launch(path)


def reveal(access: Access, path: Path) -> None:
    open_regular(access, path, verb="show").close()
    _launch(*(("-R", path) if IS_MAC else (path.parent,)))


def _launch(*arguments: str | Path) -> None:
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("ODA_") and not name.endswith("_KEY")
    }
    nothing = subprocess.DEVNULL
    process = subprocess.Popen(
        [OPENER, *arguments], env=environment, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
    )
    # Some openers return at once, and others stay for as long as the app does.
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    waiter.join(FAILS_WITHIN_SECONDS)
    if process.returncode:
        raise Refusal("The desktop has no app for this. Open the file in the sidebar instead.")
