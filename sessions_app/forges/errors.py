"""The failures of a forge that code tells apart."""

from review_app.errors import Code, Refusal


class Missing(Refusal):
    code = Code.MISSING


class Unavailable(Refusal):
    """No request with this token can succeed for now."""

    def __init__(self, code: Code, message: str, wait_seconds: float = 0) -> None:
        super().__init__(message)
        self.code = code
        self.wait_seconds = wait_seconds
