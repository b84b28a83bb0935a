"""Runs the workspace's check command, such as its tests, in an attempt's worktree."""

import asyncio

from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.executors import in_database, uninterrupted
from sessions_app.models import Attempt, Mode, Session
from sessions_app.models.attempt import CHECK_TIME
from sessions_app.sandbox import process
from sessions_app.sandbox.policy import chat_access

KEPT_CHARACTERS = 20_000


def begin(chat: Session) -> Attempt | None:
    """Marks a check as running, if the chat is an attempt whose workspace has one. The caller must `run` it."""
    if chat.worktree_id is None:
        return None
    attempt = Attempt.objects.select_related("chat__workspace").filter(chat=chat).first()
    if attempt is None or attempt.chat.workspace is None or not attempt.chat.workspace.check_command:
        return None
    attempt.check_command = attempt.chat.workspace.check_command
    attempt.check_started = timezone.now()
    attempt.check_seq = attempt.chat.last_seq
    attempt.check_running = True
    attempt.check_exit_code = None
    attempt.check_output = ""
    attempt.save()
    return attempt


async def run(attempt: Attempt) -> None:
    """In the Workspace Write sandbox, whatever the chat's mode: the agent wrote what it runs."""
    output = ""
    code = None

    def keep(text: str) -> None:
        nonlocal output
        output = (output + text)[-KEPT_CHARACTERS:]

    try:
        access = await in_database(chat_access, attempt.chat, Mode.WORKSPACE_WRITE)
        command = await process.prepare(access, ["bash", "-c", attempt.check_command])
        async with asyncio.timeout(CHECK_TIME.total_seconds()):
            code = await command.stream(keep)
    except Refusal as refusal:
        keep(str(refusal))
    except TimeoutError:
        keep(f"\nThe check was stopped after {CHECK_TIME.total_seconds() / 60:g} minutes.")
    finally:
        outcome = {"check_running": False, "check_exit_code": code, "check_output": output}
        await uninterrupted(in_database(_unless_superseded(attempt).update, **outcome))


def _unless_superseded(attempt: Attempt) -> QuerySet[Attempt]:
    return Attempt.objects.filter(pk=attempt.pk, check_started=attempt.check_started)
