"""Why a request to a model failed, in words for the person, and whether trying again can help."""

from django.conf import settings
from pydantic_ai import exceptions as errors
from pydantic_ai.messages import ModelResponse

from review_app.errors import Refusal
from sessions_app.agents.llm import error_texts as texts

LONGEST_WAIT_SECONDS = 120
TRY_AGAIN = "Continue to try again."
# Ways for a reply to end that the library does not know for errors.
BAD_ENDINGS = {"error", "abort", "insufficient_system_resource", "network_error", "OTHER"}


class ModelFailure(Refusal):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class PassingFailure(ModelFailure):
    """The same request may well succeed a little later."""

    def __init__(self, cause: str, remedy: str, wait: float | None = None) -> None:
        super().__init__(cause, remedy)
        self.wait = wait


class RequestRefused(ModelFailure):
    """Something in the request is not to the provider's liking. `text` is all that it said."""

    def __init__(self, quote: str, text: str) -> None:
        super().__init__(f"The provider refused the request ({quote}).", "Check the model's settings.")
        self.text = text


class ContextOverflow(ModelFailure):
    def __init__(self, window: int | None = None, remedy: str = "Pick a model with a larger window.") -> None:
        size = f" of {window:,} tokens" if window else ""
        super().__init__(
            f"The chat does not fit in the model's context window{size}, even after shortening it.",
            f"{remedy} Or rewind to an earlier message, or start a new chat.",
        )
        self.window = window


class Silence(ModelFailure):
    """It is not tried again: the person has waited long enough, and the provider may charge for each try."""

    def __init__(self) -> None:
        super().__init__(
            f"The model sent nothing for {settings.ODA_MODEL_IDLE_SECONDS:g} seconds.",
            f"{TRY_AGAIN} For a slow local model, raise ODA_MODEL_IDLE_SECONDS.",
        )


def check_reply(response: ModelResponse) -> None:
    """Providers report these failures with a 200."""
    ending = (response.provider_details or {}).get("finish_reason")
    if response.finish_reason == "error" or ending in BAD_ENDINGS:
        raise PassingFailure(f"The model's reply ended in an error ({ending or 'no reason was given'}).", TRY_AGAIN)
    lacks_its_ending = response.provider_name == "anthropic" and not response.finish_reason
    if response.state != "complete" or lacks_its_ending:
        raise _cut_off()
    was_cut_short = response.finish_reason in ("length", "content_filter")
    has_content = (response.text or "").strip() or response.tool_calls
    if not has_content and not was_cut_short:
        raise PassingFailure("The model's reply was empty.", "Continue to try again, or pick another model.")


def explain(error: errors.AgentRunError, address: str) -> ModelFailure:
    if isinstance(error, errors.ModelConnectionError):
        return _connection_failure(error, address)
    status = error.status_code if isinstance(error, errors.ModelHTTPError) else 0
    text = texts.everything_in(error)
    quote = texts.quote(error)
    if _is_overflow(error, status, text):
        return ContextOverflow(texts.named_window(text))
    if failure := _account_failure(error, status, text, quote):
        return failure
    # OpenRouter says these two with a 404, and llama.cpp with a 500.
    if texts.NO_TOOLS.search(text):
        cause = f"This model cannot call tools, which Oda needs ({quote})."
        return ModelFailure(cause, "Pick another model, or turn on tool calling in its server.")
    if texts.TEXT_ONLY.search(text) or texts.NO_ROUTE.search(text):
        return RequestRefused(quote, text)
    if status == 404:
        cause = f"The provider does not know this model ({quote})."
        return ModelFailure(cause, "Check its name and address in Settings.")
    if status in (408, 429) or status >= 500:
        return _busy_failure(status, quote, getattr(error, "retry_after", None))
    if status:
        return RequestRefused(quote, text)
    remedy = "Continue to try again, or check the server's address in Settings."
    return PassingFailure(f"The model's reply could not be used ({quote}).", remedy)


def _is_overflow(error: errors.AgentRunError, status: int, text: str) -> bool:
    if isinstance(error, errors.ModelContextWindowExceededError) or status == 413:
        return True
    if status == 429:
        return bool(texts.OVER_THE_MINUTES_LIMIT.search(text))
    return status in (0, 400, 422, 500) and bool(texts.OVERFLOW.search(text))


def _account_failure(error: errors.AgentRunError, status: int, text: str, quote: str) -> ModelFailure | None:
    if status == 429 and texts.DAILY_QUOTA.search(text):
        cause = f"The provider's daily quota for this model is used up ({quote})."
        return ModelFailure(cause, "Continue tomorrow, raise the quota, or pick another model.")
    if isinstance(error, errors.ModelQuotaExceededError) or status == 402 or texts.NO_CREDIT.search(text):
        return ModelFailure(f"The provider account is out of credit ({quote}).", "Add credit, or pick another model.")
    if isinstance(error, errors.ModelAuthenticationError) or status == 401:
        cause = f"The provider refused the API key ({quote})."
        return ModelFailure(cause, "Check the key in Settings, or ODA_API_KEY.")
    return None


def _busy_failure(status: int, quote: str, wait: float | None) -> ModelFailure:
    if wait and wait > LONGEST_WAIT_SECONDS:
        minutes = wait / 60
        cause = f"The provider's rate limit was reached, and it asks for a wait of {minutes:,.0f} minutes ({quote})."
        return ModelFailure(cause, "Continue later, or pick another model.")
    if status == 429:
        return PassingFailure(f"The provider's rate limit was reached ({quote}).", "Continue later.", wait)
    return PassingFailure(f"The provider has a problem ({quote}).", "Continue later.", wait)


def _connection_failure(error: errors.ModelConnectionError, address: str) -> ModelFailure:
    if error.phase == "read" and isinstance(error, errors.ModelTimeoutError):
        return Silence()
    if error.phase == "read":
        return _cut_off()
    remedy = "Check that the server is running, and its address in Settings or ODA_BASE_URL."
    return PassingFailure(f"Oda could not reach the model at {address}.", remedy)


def _cut_off() -> ModelFailure:
    return PassingFailure("The model's reply was cut off.", TRY_AGAIN)
