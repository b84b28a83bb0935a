"""What the model is given for the files that a message names with `@`."""

from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import display
from sessions_app.models import Turn
from sessions_app.tools.files import read

MOST_FILES = 20
# Room for the longest line that `read` gives.
SMALLEST_WINDOW_BYTES = 8200


def mentioned_files(access: Access, turn: Turn, paths: list[Path], room_bytes: int) -> list[str]:
    """A text for each, as `read` gives it. Each counts as a read."""
    texts: list[str] = []
    left_out = []
    for path in paths:
        name = display(access.workspace, path)
        if len(texts) == MOST_FILES or room_bytes <= 0:
            left_out.append(name)
            continue
        window_bytes = min(max(room_bytes, SMALLEST_WINDOW_BYTES), read.WINDOW_BYTES)
        try:
            result = read.read(access, turn, str(path), read.Window(most_bytes=window_bytes))
        except Refusal as refusal:
            texts.append(f'The user mentioned "{name}", whose text cannot be given: {refusal}')
        else:
            texts.append(f'The user mentioned "{name}". This is what read gives for it:\n{result.text}')
            room_bytes -= len(result.text.encode())
    if left_out:
        texts.append(f"The user also mentioned these, for which there is no room here: {', '.join(left_out)}")
    return texts
