"""Makes tokens for the HTTP API, and keeps Full access from those that were not made for it."""

import os
import secrets
from datetime import timedelta
from pathlib import Path

from django.contrib.auth.models import User
from django.utils import timezone

from review_app.errors import Code, Refusal
from sessions_app.models import Account, ApiToken, Approval, Mode, Session
from sessions_app.models.api_token import NAME_CHARACTERS, digest_of
from sessions_app.models.rules import RuleKind
from sessions_app.sandbox.backends import NoSandbox, backend_for
from sessions_app.sandbox.policy import chat_access

MOST_DAYS = 3650


class NeedsFullAccess(Refusal):
    code = Code.DENIED

    def __init__(self, doing: str) -> None:
        super().__init__(f"This token cannot {doing}. Do it in the browser, or make a token that may use Full access.")


def create(owner: User, name: str, *, days: int | None = None, full_access: bool = False) -> str:
    """Returns the new token, which Oda cannot show again."""
    if not (name.strip() and name.isprintable() and len(name) <= NAME_CHARACTERS):
        raise Refusal(f"A token's name needs 1 to {NAME_CHARACTERS} characters, on one line.")
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Refusal(f"A token can last from 1 to {MOST_DAYS:,} days, or never expire.")
    if full_access and not Account.of(owner).is_trusted:
        raise Refusal("Your account cannot use Full access, so neither can its tokens.")
    secret = f"oda_{secrets.token_hex(32)}"
    expires = timezone.now() + timedelta(days) if days else None
    fields = {"digest": digest_of(secret), "full_access": full_access, "expires": expires}
    _, is_new = owner.api_tokens.get_or_create(name=name.strip(), defaults=fields)
    if not is_new:
        raise Refusal(f'You already have a token named "{name.strip()}". Remove it, or choose another name.')
    return secret


def find(secret: str) -> ApiToken | None:
    return ApiToken.objects.valid().select_related("owner").filter(digest=digest_of(secret)).first()


def check_new_chat(token: ApiToken, folder: str, mode: str) -> None:
    if token.full_access:
        return
    if mode == Mode.FULL_ACCESS:
        raise NeedsFullAccess("choose Full access")
    # A chat there could rewrite the person's shell profile.
    holds_home = Path.home().resolve().is_relative_to(os.path.realpath(os.path.abspath(folder.strip())))
    if holds_home and not token.owner.workspaces.filter(path=folder).exists():
        raise NeedsFullAccess("make a workspace of the home folder, or of one above it")


def check_chat(token: ApiToken, chat: Session) -> None:
    """Refuses to act in a chat that has Full access, or gets it back with an approved plan."""
    if Mode.FULL_ACCESS in (chat.mode, chat.mode_after_plan) and not token.full_access:
        raise NeedsFullAccess("act in a chat that has Full access")


def check_answer(token: ApiToken, chat: Session, approval: Approval, answer: str) -> None:
    """Refuses an answer that lifts the sandbox, or that would widen other chats too."""
    if token.full_access or answer in (Approval.Answer.REJECT, Approval.Answer.CANCEL):
        return
    if answer in (Approval.Answer.ALWAYS, Approval.Answer.EVERYWHERE):
        raise NeedsFullAccess("allow anything for good")
    if _lifts_sandbox(chat, approval):
        raise NeedsFullAccess("let a step out of the sandbox")


def _lifts_sandbox(chat: Session, approval: Approval) -> bool:
    arguments = approval.step.arguments
    if isinstance(arguments, dict) and arguments.get("sandbox_permissions") == Mode.FULL_ACCESS:
        return True
    if any(rule.kind in (RuleKind.CREDENTIAL, RuleKind.UNPROVED) for rule in approval.rules):
        return True
    try:
        for mode in (chat.mode, Mode.WORKSPACE_WRITE) if chat.workspace_id else ():
            backend_for(chat_access(chat, mode))
    except NoSandbox:
        return True
    return False
