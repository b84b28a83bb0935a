"""What one message may hold, and what one account may use."""

from collections.abc import Sized

from django.db import connection
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.models import Account, DailyUsage, Session, Turn
from sessions_app.models.usage import Usage

PROMPT_BYTES = 1_000_000
ATTACHMENT_BYTES = 32 * 1024 * 1024
ATTACHMENTS = 20
QUEUED_MESSAGES = 50
JOBS = 10
# Django can overwrite a row that is in the way of a new one, but cannot add to it.
ADD_USAGE = """
    INSERT INTO sessions_app_dailyusage AS so_far (user_id, day, tokens, cost) VALUES (%s, %s, %s, %s)
    ON CONFLICT (user_id, day)
    DO UPDATE SET tokens = so_far.tokens + excluded.tokens, cost = so_far.cost + excluded.cost
"""


def check_message(text: str, attachments: Sized) -> None:
    if not text.strip() and not len(attachments):
        raise Refusal("The message is empty. Type what you would like Oda to do.")
    if len(text.encode(errors="replace")) > PROMPT_BYTES:
        raise Refusal("The message is larger than 1 MB. Shorten it, or save it in the workspace and name the file.")
    if len(attachments) > ATTACHMENTS:
        raise Refusal(f"A message can have at most {ATTACHMENTS} attachments. Remove some.")


def check_running_turns(account: Account) -> None:
    """Refuses a turn past the account's limit. Call it inside the transaction that opens the turn."""
    if account.max_running_turns is None:
        return
    # Turns that start together in different chats must count each other.
    Account.objects.select_for_update().get(pk=account.pk)
    running = Turn.objects.filter(state=Turn.State.RUNNING, session__owner=account.pk, session__parent=None).count()
    if running >= account.max_running_turns:
        raise Refusal(
            f"Your account's limit of running turns ({account.max_running_turns}) is reached. Stop one, or wait for it."
        )


def check_tokens(account: Account) -> None:
    limit = account.max_tokens_a_day
    if limit is None:
        return
    if not limit or DailyUsage.objects.filter(user=account.pk, day=timezone.localdate(), tokens__gte=limit).exists():
        raise Refusal(
            f"Your account has used its {limit:,} tokens for today. Go on tomorrow (UTC), or ask an administrator."
        )


def count_usage(account: Account, used: Usage) -> None:
    if used.tokens or used.cost:
        with connection.cursor() as cursor:
            cursor.execute(ADD_USAGE, [account.pk, timezone.localdate(), used.tokens, used.cost])


def count_between_turns(chat: Session, used: Usage) -> None:
    """Bills a request that belongs to no turn, such as that for a title."""
    with record.locked(chat):
        Session.objects.filter(pk=chat.pk).update(usage_between_turns=chat.usage_between_turns + used)
        count_usage(Account.of(chat.owner), used)
