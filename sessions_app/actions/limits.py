"""What one message may hold, and what one account may use."""

from collections.abc import Sized

from django.db.models import F
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.models import Account, DailyUsage, Turn

PROMPT_BYTES = 1_000_000
ATTACHMENT_BYTES = 32 * 1024 * 1024
ATTACHMENTS = 20
QUEUED_MESSAGES = 50
JOBS = 10


def check_message(text: str, attachments: Sized) -> None:
    if not text.strip() and not len(attachments):
        raise Refusal("The message is empty. Type what you would like Oda to do.")
    if len(text.encode(errors="replace")) > PROMPT_BYTES:
        raise Refusal("The message is larger than 1 MB. Shorten it, or save it in the workspace and name the file.")
    if len(attachments) > ATTACHMENTS:
        raise Refusal(f"A message can have at most {ATTACHMENTS} attachments. Remove some.")


def check_running_turns(account: Account) -> None:
    """Inside the transaction that opens the turn."""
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


def count_tokens(account: Account, tokens: int) -> None:
    today = {"user_id": account.pk, "day": timezone.localdate()}
    while tokens and not DailyUsage.objects.filter(**today).update(tokens=F("tokens") + tokens):
        DailyUsage.objects.bulk_create([DailyUsage(**today)], ignore_conflicts=True)
