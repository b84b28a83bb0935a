"""The wider retry: one step runs with more access than the chat's mode gives, if the person allows it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from review_app.access import Access, Denied
from review_app.errors import Refusal
from sessions_app.models import Mode
from sessions_app.sandbox.policy import chat_access, modes_for
from sessions_app.threads import in_thread
from sessions_app.tools.base import TurnContext

NARROW_TO_WIDE = [Mode.READ_ONLY.value, Mode.WORKSPACE_WRITE.value, Mode.FULL_ACCESS.value]


class Retry(BaseModel):
    sandbox_permissions: Literal["workspace-write", "danger-full-access"] | None = Field(
        None, description="Only to retry, once, a call that the sandbox denied: the narrowest mode that can work."
    )
    justification: str | None = Field(None, description="With sandbox_permissions: one sentence for the user on why.")


def wider_modes(context: TurnContext, access: Access) -> list[str]:
    allowed = modes_for(context.account)
    return [mode for mode in NARROW_TO_WIDE[NARROW_TO_WIDE.index(access.mode) + 1 :] if mode in allowed]


def denial(access: Access, remedies: list[str]) -> str:
    if not remedies:
        return str(Denied(access.mode))
    modes = " or ".join(f'"{mode}"' for mode in remedies)
    return (
        f"{Denied(access.mode)}\nIf the task needs this, repeat the exact call once with sandbox_permissions {modes} "
        "and a justification. The user will be asked."
    )


async def access_for_command(context: TurnContext, retry: Retry) -> Access:
    access, mode = context.access, retry.sandbox_permissions
    if mode is None or NARROW_TO_WIDE.index(mode) <= NARROW_TO_WIDE.index(access.mode):
        return access
    _check_request(context, retry)
    full = mode == NARROW_TO_WIDE[-1]
    await context.ask(
        "run a command with full access" if full else "run a command that can change the workspace", widen_to=mode
    )
    return await in_thread(chat_access, context.chat, mode)


async def narrowest_for_writing(context: TurnContext, retry: Retry, path: Path) -> Access:
    """For a path that the chat's mode denies. Nobody has been asked yet: `ask_to_write` does that."""
    access, requested = context.access, retry.sandbox_permissions
    if requested:
        _check_request(context, retry)
    for mode in wider_modes(context, access):
        wider = await in_thread(chat_access, context.chat, mode)
        if wider.may_write(path):
            if requested in (mode, Mode.FULL_ACCESS):
                return wider
            raise Refusal(denial(access, [mode]))
    raise Denied(access.mode)


async def ask_to_write(context: TurnContext, wider: Access, path: Path, *, overwrites: bool) -> None:
    if not path.is_relative_to(wider.workspace):
        question = "write outside the workspace"
    elif wider.mode == Mode.FULL_ACCESS:
        question = "change a protected file"
    else:
        question = "change a file in the workspace"
    await context.ask(question + overwrites * ", replacing all that the file now holds", widen_to=wider.mode)


def _check_request(context: TurnContext, retry: Retry) -> None:
    if retry.sandbox_permissions not in modes_for(context.account):
        raise Refusal(f'This account cannot use "{retry.sandbox_permissions}". Do the work inside the workspace.')
    if not (retry.justification or "").strip():
        raise Refusal("sandbox_permissions needs a justification. Say in one sentence why the call needs more access.")
