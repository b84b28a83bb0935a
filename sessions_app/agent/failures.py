"""Why a request to a model failed, in words for the person, and whether trying again can help."""

import re

from django.conf import settings
from pydantic_ai import exceptions as errors

from review_app.errors import Refusal

LONGEST_WAIT = 120
# Self-hosted servers word these in their own ways, which the library does not sort for us.
OVERFLOW = re.compile(r"context.{0,12}(length|size|window)|prompt is too long|too many tokens", re.IGNORECASE)
NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance", re.IGNORECASE)


class ModelFailure(Refusal):
    def __init__(self, cause: str, remedy: str, *, passing: bool = False, wait: float | None = None) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.passing = passing
        self.wait = wait


class ContextOverflow(ModelFailure):
    def __init__(self) -> None:
        super().__init__(
            "The chat does not fit in the model's context window, even after shortening it.",
            "Pick a model with a larger window, rewind to an earlier message, or start a new chat.",
        )


def silence() -> ModelFailure:
    cause = f"The model sent nothing for {settings.ODA_MODEL_IDLE_SECONDS:g} seconds."
    return ModelFailure(cause, "Continue to try again.", passing=True)


def cut_off() -> ModelFailure:
    return ModelFailure("The model's reply was cut off.", "Continue to try again.", passing=True)


def explain(error: errors.AgentRunError, address: str) -> ModelFailure:
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else 0
    said = _what_it_said(error)
    wait = error.retry_after if isinstance(error, errors.ModelAPIError) else None
    if isinstance(error, errors.ModelContextWindowExceededError) or (status in (400, 413) and OVERFLOW.search(said)):
        return ContextOverflow()
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402 or NO_CREDIT.search(str(error)):
        return ModelFailure(f"The provider account is out of credit ({said}).", "Add credit, or pick another model.")
    if isinstance(error, errors.ModelAuthenticationError) or status in (401, 403):
        return ModelFailure(f"The provider refused the API key ({said}).", "Check the key in Settings, or ODA_API_KEY.")
    if status == 404:
        return ModelFailure(
            f"The provider does not know this model ({said}).", "Check its name and address in Settings."
        )
    if wait and wait > LONGEST_WAIT:
        cause = f"The provider's rate limit was reached, and it asks for a wait of {wait / 60:,.0f} minutes ({said})."
        return ModelFailure(cause, "Continue later, or pick another model.")
    if status == 429:
        return ModelFailure(
            f"The provider's rate limit was reached ({said}).", "Continue later.", passing=True, wait=wait
        )
    if status >= 500 or status == 408:
        return ModelFailure(f"The provider has a problem ({said}).", "Continue later.", passing=True, wait=wait)
    if status:
        return ModelFailure(f"The provider refused the request ({said}).", "Check the model's settings.")
    if isinstance(error, errors.ModelConnectionError) and error.phase == "read":
        return cut_off()
    if isinstance(error, errors.ModelConnectionError):
        remedy = "Check that the server is running, and its address in Settings or ODA_BASE_URL."
        return ModelFailure(f"Oda could not reach the model at {address}.", remedy, passing=True)
    cause = f"The model's reply could not be used ({said})."
    return ModelFailure(cause, "Continue to try again, or check the server's address in Settings.", passing=True)


def _what_it_said(error: errors.AgentRunError) -> str:
    said = getattr(error, "body", None) or error.message
    while isinstance(said, dict) and (inner := said.get("error") or said.get("message")):
        said = inner
    status = f"HTTP {error.status_code}: " if isinstance(error, errors.ModelHTTPError) else ""
    return status + " ".join(str(said).split())[:300].rstrip(".")
