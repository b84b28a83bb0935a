"""Asks for an approval on the terminal, as its card does on the page. The first answer wins."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from review_app.errors import Refusal
from review_app.waiting import wait_until_async
from sessions_app.actions.conversation import approvals, planning
from sessions_app.executors import in_database
from sessions_app.management.keyboard import Keyboard
from sessions_app.management.screen import SIGN_STYLES, Screen
from sessions_app.models import Approval, Session
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.tools.files.change_card import ChangeCard
from sessions_app.tools.planning import ask_user_question, exit_plan_mode
from sessions_app.tools.planning.ask_user_question import Question

Answer = Approval.Answer
Save = Callable[..., None]
MARGIN = "  │ "
WHOLE_WORDS = {"yes": "y", "no": "n"}
SKIP = "-"


class Choice(NamedTuple):
    label: str
    save: Save
    asks_for: str = ""
    """The question whose answer `save` takes, if it takes one."""


class ApprovalDialog:
    def __init__(self, screen: Screen, keyboard: Keyboard, chat: Session, approval_id: int, label: str) -> None:
        """Reads the database. `label` names the attempt that asks, if there are several."""
        self._label = label
        self._screen = screen
        self._keyboard = keyboard
        self._chat = chat
        self._approval = Approval.objects.select_related("step__call_entry").get(pk=approval_id)
        self._row = Row(self._approval.step, Viewer.owner_of(chat))

    async def run(self) -> None:
        """Returns once the approval has an answer, from here or from anywhere else."""
        with self._screen.paused():
            while await self._is_open():
                try:
                    await self._ask_once()
                except Refusal as refusal:
                    self._screen.line(str(refusal), "red")

    async def _is_open(self) -> bool:
        return await in_database(Approval.objects.filter(pk=self._approval.pk, answer="").exists)

    async def _ask_once(self) -> None:
        async def is_over() -> bool:
            return asking.done() or not await self._is_open()

        asking = asyncio.create_task(self._ask())
        await wait_until_async(is_over)
        if not asking.cancel():
            await in_database(asking.result())
            return
        await asyncio.wait([asking])
        self._keyboard.drop_typed()
        self._screen.line("(answered elsewhere, or stopped)", "dim")

    async def _ask(self) -> Save:
        # What was typed before the question appeared is no answer to it.
        self._keyboard.drop_typed()
        self._screen.line("")
        try:
            if self._row.tool is ask_user_question.TOOL:
                return await self._ask_questions()
            is_plan = self._row.tool is exit_plan_mode.TOOL
            choices = await in_database(self._show_plan if is_plan else self._show_request)
            return await self._choose(choices | {"s": Choice("Stop the turn", self._answer(Answer.CANCEL))})
        except EOFError:
            self._screen.line("")
            return self._answer(Answer.CANCEL)

    def _answer(self, answer: Approval.Answer) -> Save:
        return partial(approvals.answer, self._chat, self._approval, answer)

    def _show_plan(self) -> dict[str, Choice]:
        self._screen.line(f"{self._label}Oda has a plan", "bold yellow")
        self._screen.markdown(self._row.argument("plan"))
        self._screen.line("")
        comment = partial(planning.comment_on_plan, self._chat, self._approval)
        return {
            "y": Choice("Approve plan", partial(planning.approve_plan, self._chat, self._approval, "")),
            "c": Choice("Send comments", comment, "What should change?"),
        }

    def _show_request(self) -> dict[str, Choice]:
        self._screen.line(f"{self._label}Oda wants to {self._approval.question}", "bold yellow")
        row = self._row
        for name in ("justification", "file_path", "workdir"):
            if words := row.argument(name):
                self._screen.line(f"  {name.replace('_', ' ').capitalize()}: {words}")
        self._screen.block(_details(row), MARGIN)
        if rules := [f"{rule.label.lower()} {rule.value}" for rule in self._approval.rules]:
            self._screen.line(f"Always allow would cover: {'; '.join(rules)}")
        return self._choices()

    def _choices(self) -> dict[str, Choice]:
        approval = self._approval
        choices = {
            str(place + 1): Choice(option["label"], partial(approvals.choose_option, self._chat, approval, str(place)))
            for place, option in enumerate(approval.options)
        }
        if not (approval.options or approval.is_about_sandbox):
            choices["y"] = Choice("Allow once", self._answer(Answer.ALLOW))
        if approval.is_about_host:
            choices["c"] = Choice("Allow for this chat", self._answer(Answer.CHAT))
        if approval.rules and self._chat.workspace_id:
            choices["a"] = Choice("Always allow in this workspace", self._answer(Answer.ALWAYS))
        if approval.is_about_host and self._row.runs_package_manager:
            choices["e"] = Choice("Always allow in all workspaces", self._answer(Answer.EVERYWHERE))
        reject = self._answer(Answer.REJECT)
        choices["n"] = Choice("Reject", reject)
        choices["i"] = Choice("Reject with instructions", reject, "What should Oda do instead?")
        return choices

    async def _choose(self, choices: dict[str, Choice]) -> Save:
        for key, choice in choices.items():
            self._screen.line(f"  {key}  {choice.label}")
        typed = ""
        while typed not in choices:
            typed = (await self._read(f"Your answer [{'/'.join(choices)}]:")).lower()
            typed = WHOLE_WORDS.get(typed, typed)
        chosen = choices[typed]
        return partial(chosen.save, await self._read(chosen.asks_for)) if chosen.asks_for else chosen.save

    async def _ask_questions(self) -> Save:
        replies = [await self._ask_question(question) for question in planning.questions_of(self._approval)]
        if not any(reply.option_numbers or reply.words for reply in replies):
            return self._answer(Answer.REJECT)
        return partial(planning.answer_questions, self._chat, self._approval, replies)

    async def _ask_question(self, question: Question) -> planning.Reply:
        self._screen.line(f"{self._label}Oda asks", "bold yellow")
        self._screen.block([(line, "bold") for line in question.question.split("\n")], MARGIN)
        places = {}
        for place, option in enumerate(question.options or []):
            places[str(place + 1)] = str(place)
            self._screen.line(f"  {place + 1}  {option.label}  {option.description or ''}".rstrip())
        ways = "Numbers or your own words" if question.multi_select else "A number or your own words"
        typed = await self._read(f"{ways if places else 'Your answer'} ({SKIP} to skip):")
        numbers = typed.replace(",", " ").split()
        if numbers and set(numbers) <= set(places) and (question.multi_select or len(numbers) == 1):
            return planning.Reply([places[number] for number in numbers], "")
        return planning.Reply([], "" if typed == SKIP else typed)

    async def _read(self, prompt: str) -> str:
        typed = ""
        while not typed:
            self._screen.line(prompt, "bold", end=" ")
            typed = await self._keyboard.read_line()
        return typed


def _details(row: Row) -> list[tuple[str, str]]:
    """Returns the lines of the command, the change or else the whole call, each with its style."""
    card = row.whole_card
    if not isinstance(card, ChangeCard):
        command = row.is_command and row.argument("command")
        words = command or f"{row.step.tool} {row.request}".removesuffix(" {}")
        return [(line, "") for line in words.split("\n")]
    change = getattr(card, "comparison", None) or card
    lines = [(sign + text, SIGN_STYLES.get(sign, "")) for sign, text in change.lines]
    if change.truncated:
        lines.append((f"Only part of the change is shown. In all: +{card.added} -{card.removed}", "bold"))
    if row.arguments.get("replace_all"):
        lines.append(("Replace all matches", "bold"))
    return lines
