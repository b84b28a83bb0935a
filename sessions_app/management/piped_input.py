"""Attaches what is piped into a command."""

import os
import select
import stat
import sys
from collections.abc import Callable

from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from review_app.errors import Refusal
from sessions_app.actions.conversation import attachments
from sessions_app.models import Attachment
from sessions_app.runner import limits

NAME = "stdin"
SILENCE_SECONDS = 3.0
CHUNK_BYTES = 1024 * 1024


def attach(owner: User, note: Callable[[str], None]) -> list[Attachment]:
    """Returns the input as an attachment, or nothing. `note` is told whatever the model does not get of it."""
    content = _read(note)
    if content is None:
        return []
    if not content.strip():
        note("The piped input is empty, so nothing is attached.")
        return []
    attachment = attachments.store(owner, SimpleUploadedFile(NAME, content))
    note(f"Attached the piped input. The model gets {attachment.summary or 'the picture'}.")
    return [attachment]


def _read(note: Callable[[str], None]) -> bytes | None:
    try:
        descriptor = sys.stdin.fileno()
    except (AttributeError, OSError):  # There is no standard input.
        return None
    if stat.S_ISCHR(os.fstat(descriptor).st_mode):  # A terminal, or /dev/null.
        return None
    content = bytearray()
    has_explained = False
    while len(content) <= limits.ATTACHMENT_BYTES:
        if select.select([descriptor], [], [], SILENCE_SECONDS)[0]:
            chunk = os.read(descriptor, CHUNK_BYTES)
            if not chunk:
                return bytes(content)
            content += chunk
        elif not content:
            note("The pipe was silent for three seconds, so nothing is attached. For a slow program, use: < FILE")
            return None
        elif not has_explained:
            # A program that has begun to write may pause for long, as a test run does.
            note("Waiting for the piped input to end.")
            has_explained = True
    raise Refusal("The piped input is larger than 32 MiB. Save it in the workspace, and name it in the prompt.")
