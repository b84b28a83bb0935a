from dataclasses import dataclass
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.actions.conversation import chats, export
from sessions_app.actions.new_chats import model_key, usual_model, workspace_at
from sessions_app.actions.worktrees import attempts, creation
from sessions_app.agents import choices
from sessions_app.agents.budget import Budget
from sessions_app.management import piped_input
from sessions_app.management.base import WrongCall, find_user
from sessions_app.management.new_chats import chat_to_write_in, latest_chats
from sessions_app.management.turn_command import TurnCommand
from sessions_app.models import Account, Attachment, Attempt, Mode, Read, Session, Turn
from sessions_app.runner import housekeeping, limits, turns


class Command(TurnCommand):
    def handle(self, *args: Any, **options: Any) -> None:
        try:
            opened = self._open(options)
        except Refusal as refusal:
            raise WrongCall(str(refusal)) from refusal
        self.run_turns(opened, Budget(options["max_requests"], options["max_cost"]))
        if options["attempts"]:
            self._report_attempts(opened)
            return
        turn = opened[0]
        outcome = export.turn_as_json(Turn.objects.get(pk=turn.pk))
        self.report(turn, outcome, turn.session.worktree)

    def _open(self, options: dict[str, Any]) -> list[Turn]:
        housekeeping.close_lapsed()
        chat = _chat_to_go_on_with(options)
        user = chat.owner if chat else find_user(options["user"])
        attached = piped_input.attach(user, self.note)
        request = Request(Account.of(user), chat, attached, self.keyboard is not None, options)
        try:
            limits.check_message(options["prompt"], attached)
            if options["attempts"] is None and not options["worktree"]:
                return [request.open_turn()]
            with self.working("Making a worktree"):
                return [request.open_in_worktree()] if options["attempts"] is None else request.open_attempts()
        except Refusal:
            for attachment in attached:
                attachment.discard()
            raise

    def _report_attempts(self, opened: list[Turn]) -> None:
        ended = Turn.objects.filter(pk__in=[turn.pk for turn in opened]).order_by("pk")
        outcomes = [export.turn_as_json(turn) | _about_attempt(turn.session.attempt) for turn in ended]
        if self.wants_json:
            self.print_json({"attempts": outcomes})
        else:
            for turn, outcome in zip(ended, outcomes, strict=True):
                self.say("", f"{turn.session.attempt}, {outcome['model']}: {outcome['error'] or outcome['state']}")
                if outcome["check"]:
                    self.say(_check_in_words(outcome["check"]))
                self.summarise(turn, outcome, turn.session.worktree, with_answer=True)
        if unfinished := sum(outcome["state"] != Turn.State.COMPLETED for outcome in outcomes):
            raise CommandError(f"{unfinished} of {len(outcomes)} attempts did not complete.")


def _chat_to_go_on_with(options: dict[str, Any]) -> Session | None:
    if len(options["model"]) > 1 and options["attempts"] is None:
        raise WrongCall("One turn has one model. Add --attempts to try several.")
    if options["chat"] is None and not options["continue"]:
        return None
    if options["worktree"] or options["attempts"] is not None:
        raise WrongCall("--worktree and --attempts start new chats, so they do not go with --chat or --continue.")
    if not options["continue"]:
        return chat_to_write_in(options["chat"], options["user"])
    chat = latest_chats(find_user(options["user"]), ".").first()
    if chat is None:
        raise WrongCall("This folder has no chat to continue. Leave out --continue to start one.")
    return chat


@dataclass
class Request:
    account: Account
    chat: Session | None
    attached: list[Attachment]
    attended: bool
    options: dict[str, Any]

    def open_attempts(self) -> list[Turn]:
        options = self.options
        keys = [model_key(name) for name in options["model"]] or [usual_model(self.account)]
        in_turn = attempts.models_in_turn(options["attempts"], keys)
        return attempts.start(
            workspace_at(self.account, options["workspace"]),
            options["prompt"],
            in_turn,
            attachments=self.attached,
            mode=options["mode"] or Mode.WORKSPACE_WRITE,
            in_terminal=True,
            attended=self.attended,
        )

    def open_in_worktree(self) -> Turn:
        """Git is slow, so this cannot be one transaction."""
        chat = self.chat = self._new_chat()
        try:
            with creation.for_first_turn(chat, self.options["prompt"]):
                return self.open_turn()
        except Refusal:
            chats.delete(chat)
            raise

    @transaction.atomic
    def open_turn(self) -> Turn:
        chat = self.chat or self._new_chat()
        for name in self.options["model"]:
            chats.update(chat, model_key=model_key(name))
        if self.options["mode"]:
            chats.set_mode(chat, self.options["mode"])
        with record.locked(chat):
            turns.require_idle(chat, "starting another")
            Read.objects.filter(version__session=chat).delete()
            chat.attachments.add(*self.attached)
            message = record.message(self.options["prompt"], [each.reference for each in self.attached])
            return turns.open_turn(chat, chat.current_version(), message, claimed=True, attended=self.attended)

    def _new_chat(self) -> Session:
        workspace = workspace_at(self.account, self.options["workspace"])
        return chats.create(self.account.user, workspace, model_key=usual_model(self.account))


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
