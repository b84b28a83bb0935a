"""Asks the person for approval, waits, and words the answer for the record."""

import json
from collections.abc import Sequence

from review_app.errors import Code, NobodyToAsk, Refusal
from sessions_app.agents.protocol import Rejected
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Approval, Step
from sessions_app.models.payloads import AgentOption
from sessions_app.models.rules import Rule, stored_rules
from sessions_app.record import announce
from sessions_app.runner import always_allow, capacity
from sessions_app.runner.leases import LeaseKeeper
from sessions_app.runner.turn_writer import TurnWriter


class Asker:
    def __init__(self, writer: TurnWriter, lease: LeaseKeeper) -> None:
        self._writer = writer
        self._lease = lease
        self._refused_calls: set[str] = set()
        self.was_cancelled = False
        """Cancelling an approval ends the turn, once its step has been recorded."""

    async def ask(self, step: Step, question: str, widen_to: str, own_rules: list[Rule]) -> None:
        chat = self._writer.turn.session
        rules = own_rules or await in_thread(always_allow.rules_for, chat, step, widen_to)
        if not widen_to and always_allow.covers(chat, rules):
            return
        if not self._writer.turn.attended:
            raise _nobody_to_ask(step, widen_to)
        call = _without_justification(step)
        if (widen_to or own_rules) and call in self._refused_calls:
            raise Refusal("the user has already refused wider access for this call; go on another way")
        approval = await self._wait_for_answer(step, question, rules)
        if approval.answer == Approval.Answer.ALWAYS:
            await in_database(always_allow.reload_rules, chat)
            return
        if approval.answer == Approval.Answer.ALLOW:
            return
        self._refused_calls.add(call)
        if approval.answer == Approval.Answer.CANCEL:
            raise self._cancellation(step)
        raise _rejection(approval, widen_to)

    async def consult(self, step: Step, question: str, options: Sequence[AgentOption] = ()) -> Approval | None:
        if not self._writer.turn.attended:
            return None
        approval = await self._wait_for_answer(step, question, rules=[], options=options)
        if approval.answer == Approval.Answer.CANCEL:
            raise self._cancellation(step)
        return approval

    def _cancellation(self, step: Step) -> Rejected:
        self.was_cancelled = True
        return Rejected(f'approval for tool "{step.tool}" was cancelled', Code.CANCELLED)

    async def _wait_for_answer(
        self, step: Step, question: str, rules: list[Rule], options: Sequence[AgentOption] = ()
    ) -> Approval:
        def open_approval() -> Approval:
            self._writer.save_step(step)
            announce.changed(self._writer.turn.session)
            return step.approvals.create(question=question, offered=stored_rules(rules), options=list(options))

        def close_approval() -> None:
            step.approvals.update(heard=True)
            # A new revision of the step tells open pages that the card has closed.
            self._writer.save_step(step)

        approval = await self._writer.write(open_approval)
        with capacity.waiting_for_an_answer(step.turn_id):
            while not approval.answer:
                await self._lease.woken.wait()
                await in_database(approval.refresh_from_db, fields=["answer", "instructions", "replies"])
        await self._writer.write(close_approval)
        return approval


def _without_justification(step: Step) -> str:
    arguments = step.arguments
    if isinstance(arguments, dict):
        arguments = arguments | {"justification": ""}
    return json.dumps([step.tool, arguments], sort_keys=True)


def _rejection(approval: Approval, widen_to: str) -> Rejected:
    lines = [f'the user rejected tool "{approval.step.tool}"']
    if widen_to:
        lines.append(f'the user rejected escalating this operation to "{widen_to}"')
    if approval.instructions:
        lines.append(f"Instead, the user asked: {approval.instructions}")
    return Rejected("\n".join(lines), Code.REJECTED, approval.instructions)


def _nobody_to_ask(step: Step, widen_to: str) -> Refusal:
    needed = f'wider access ("{widen_to}")' if widen_to else f'tool "{step.tool}"'
    return NobodyToAsk(f"{needed} needed approval, but no approval service is composed")
