"""Keeps the body of a request out of memory, and refuses one that is too large before it has arrived.

Twisted would parse each form on the event loop, and Daphne would then queue a copy of it. Here the body goes to a
temporary file as it comes, and Django reads that file on the request's thread.
"""

import errno
from contextlib import suppress
from http import HTTPStatus
from io import BytesIO
from typing import Any, BinaryIO

from daphne.http_protocol import HTTPFactory, WebRequest
from django.conf import settings

from oda_site import api_gate
from sessions_app.api.problems import problem
from sessions_app.runner.limits import ATTACHMENT_BYTES

# An upload is one attachment, with a little room for the form around it.
UPLOAD_BYTES = ATTACHMENT_BYTES + 64 * 1024
UPLOAD_TOO_LARGE = "That file is larger than 32 MiB. Put it in the workspace, and name it in your message."
FORM_TOO_LARGE = "That is larger than 1 MB. Shorten it, or save it in the workspace and name the file."
NO_ROOM = "The disk with Oda's temporary files is full, so nothing was received. Free some space, and try again."
# Browsers read no answer until they have sent everything, so the rest of a refused body is read and dropped.
DROP_FOR_SECONDS = 60


class SpooledRequest(WebRequest):  # type: ignore[misc]
    content: BinaryIO
    body: BinaryIO
    """Once it has all arrived. Whoever answers the request closes it."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False)
        self._received = 0
        self._refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self._refuse_if_too_large(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        # A body that is sent in chunks announces no length.
        self._refuse_if_too_large(self._received)
        if self._refused:
            return
        try:
            self.content.write(data)
            self.content.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._refuse(HTTPStatus.INSUFFICIENT_STORAGE, NO_ROOM)

    def process(self) -> None:
        if self._refused:
            self.loseConnection()
            return
        self.body = self.content
        self.content = BytesIO()
        super().process()

    def _refuse_if_too_large(self, size: int) -> None:
        content_type = self.getHeader(b"Content-Type") or b""
        is_upload = content_type.lower().startswith(b"multipart/")
        if is_upload and size > UPLOAD_BYTES:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, UPLOAD_TOO_LARGE)
        if not is_upload and size > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, FORM_TOO_LARGE)

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        if self._refused:
            return
        self._refused = True
        # Closing writes what is still buffered, which fails again on a full disk.
        with suppress(OSError):
            self.content.close()
        self.content = BytesIO()
        # With this header, Twisted would go on to ask for the body.
        self.requestHeaders.removeHeader(b"Expect")
        media_type = "text/plain; charset=utf-8"
        # The request gets its path only once it has all arrived.
        if self.channel._path.startswith(f"{settings.PUBLIC.path}{api_gate.PREFIX}".encode()):
            media_type = "application/json"
            reason = problem(status, reason).text
        # Twisted can answer only a request that has all arrived, so this answer is written by hand.
        self.transport.write(
            f"HTTP/1.1 {status.value} {status.phrase}\r\n"
            "Connection: close\r\n"
            f"Content-Type: {media_type}\r\n"
            f"Content-Length: {len(reason.encode())}\r\n\r\n{reason}".encode()
        )
        self.channel.callLater(DROP_FOR_SECONDS, self.transport.loseConnection)


class SpoolingFactory(HTTPFactory):  # type: ignore[misc]
    def buildProtocol(self, address: object) -> Any:
        protocol = super().buildProtocol(address)
        protocol.requestFactory = SpooledRequest
        return protocol
