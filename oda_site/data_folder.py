"""The folder that holds Oda's database, key and uploads."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def create(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(
            f"Oda cannot create its data folder {folder}: {error.strerror}. Set ODA_DATA_DIR to a folder you can write."
        ) from error
    return folder.resolve()


def secret_key(folder: Path) -> str:
    key_file = folder / "secret-key"
    if not key_file.exists():
        # A link appears whole or not at all, so processes that start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            key_file.hardlink_to(draft.name)
    return key_file.read_text()
