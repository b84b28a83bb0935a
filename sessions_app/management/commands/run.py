import json
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.conversation import chats, export
from sessions_app.actions.new_chats import model_key, usual_model, workspace_at
from sessions_app.actions.worktrees import attempts, creation
from sessions_app.agents import choices
from sessions_app.management.base import WrongCall, find_user
from sessions_app.management.new_chats import chat_to_write_in
from sessions_app.management.turn_command import TurnCommand
from sessions_app.models import Account, Attempt, Mode, Read, Session, Turn
from sessions_app.runner import housekeeping, limits, turns


class Command(TurnCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        try:
            limits.check_message(options["prompt"], ())
            housekeeping.close_lapsed()
            opened = _open_turns(options)
        except Refusal as refusal:
            raise WrongCall(str(refusal)) from refusal
        self.run_turns(opened)
        if options["attempts"]:
            self._report_attempts(opened)
            return
        turn = opened[0]
        outcome = export.turn_as_json(Turn.objects.get(pk=turn.pk))
        self.report(outcome, turn.session.worktree)

    def _report_attempts(self, opened: list[Turn]) -> None:
        ended = Turn.objects.filter(pk__in=[turn.pk for turn in opened]).order_by("pk")
        outcomes = [export.turn_as_json(turn) | _about_attempt(turn.session.attempt) for turn in ended]
        if self.wants_json:
            self.stdout.write(json.dumps({"attempts": outcomes}))
        else:
            for turn, outcome in zip(ended, outcomes, strict=True):
                self.say("", f"{turn.session.attempt}, {outcome['model']}: {outcome['error'] or outcome['state']}")
                if outcome["check"]:
                    self.say(_check_in_words(outcome["check"]))
                self.summarise(outcome, turn.session.worktree)
        if unfinished := sum(outcome["state"] != Turn.State.COMPLETED for outcome in outcomes):
            raise CommandError(f"{unfinished} of {len(outcomes)} attempts did not complete.")


def _open_turns(options: dict[str, Any]) -> list[Turn]:
    if options["attempts"] is not None:
        return _open_attempts(options)
    if len(options["model"]) > 1:
        raise WrongCall("One turn has one model. Add --attempts to try several.")
    if options["worktree"]:
        return [_open_turn_in_worktree(options)]
    return [_open_turn(options)]


def _open_attempts(options: dict[str, Any]) -> list[Turn]:
    if options["chat"]:
        raise WrongCall("--attempts starts new chats, so it does not go with --chat.")
    account = Account.of(find_user(options["user"]))
    keys = [model_key(name) for name in options["model"]] or [usual_model(account)]
    in_turn = attempts.models_in_turn(options["attempts"], keys)
    mode = options["mode"] or Mode.WORKSPACE_WRITE
    workspace = workspace_at(account, options["workspace"])
    return attempts.start(workspace, options["prompt"], in_turn, mode=mode, in_terminal=True)


def _open_turn_in_worktree(options: dict[str, Any]) -> Turn:
    """Git is slow, so this cannot be one transaction."""
    if options["chat"]:
        raise WrongCall("--worktree starts a new chat, so it does not go with --chat.")
    chat = _chat(options)
    try:
        with creation.for_first_turn(chat, options["prompt"]):
            return _open_turn(options, chat)
    except Refusal:
        chats.delete(chat)
        raise


@transaction.atomic
def _open_turn(options: dict[str, Any], chat: Session | None = None) -> Turn:
    chat = chat or _chat(options)
    for name in options["model"]:
        chats.update(chat, model_key=model_key(name))
    if options["mode"]:
        chats.set_mode(chat, options["mode"])
    with record.locked(chat):
        turns.require_idle(chat, "starting another")
        version = chat.current_version()
        Read.objects.filter(version__session=chat).delete()
        return turns.open_turn(chat, version, record.message(options["prompt"]), claimed=True, attended=False)


def _chat(options: dict[str, Any]) -> Session:
    if options["chat"]:
        return chat_to_write_in(options["chat"], options["user"])
    account = Account.of(find_user(options["user"]))
    return chats.create(account.user, workspace_at(account, options["workspace"]), model_key=usual_model(account))


def _about_attempt(attempt: Attempt) -> dict[str, Any]:
    """Returns what an attempt's outcome holds beside that of any turn."""
    choice = choices.pick(attempt.chat.model_key, choices.available())
    check = None
    if attempt.check_started:
        check = {"command": attempt.check_command, "exit_code": attempt.check_exit_code, "output": attempt.check_output}
    return {"model": choice.label if choice else None, "check": check}


def _check_in_words(check: dict[str, Any]) -> str:
    if check["exit_code"] is None:
        return "The check did not finish."
    if check["exit_code"]:
        return f"The check failed with exit code {check['exit_code']}."
    return "The check passed."
