"""A step while it runs: checks its call, runs its tool as that tool's `TurnContext`, and records how it ended."""

import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from review_app.access import Access
from review_app.errors import Refusal
from review_app.models import ChangeSet
from sessions_app.actions import approvals, closing, helpers, jobs, record
from sessions_app.actions.approvals import Rejected
from sessions_app.actions.leases import Stopped
from sessions_app.agent import calls, screening
from sessions_app.models import Approval, Job, Mode, Session, Step
from sessions_app.sandbox.policy import chat_access
from sessions_app.threads import in_database, in_thread, uninterrupted
from sessions_app.tools.base import Result, Tool

if TYPE_CHECKING:
    from sessions_app.actions.running_turn import RunningTurn

logger = logging.getLogger(__name__)


class RunningStep:
    def __init__(self, host: "RunningTurn", step: Step) -> None:
        self._host, self._writer = host, host.writer
        self.chat, self.account, self.turn, self.step = host.chat, host.account, host.turn, step
        self._access: Access | None = None
        self._screened = False
        self._has_children = False

    async def run(self) -> Step:
        step = self.step
        try:
            tool, arguments = calls.checked(self._host.tools, step)
            step.card = tool.intent(arguments) if tool.intent else {}
            await self._writer.write(self._open)
            result, step.state = await self._run_tool(tool, arguments), Step.State.SETTLED
        except Rejected as rejection:
            result, step.state, step.note = Result(f"Error: {rejection}"), Step.State.REJECTED, rejection.note
        except Refusal as refusal:
            result, step.state = (
                Result(f"Error: {refusal}" if str(refusal) else _unexplained(refusal)),
                Step.State.FAILED,
            )
        except (Stopped, DatabaseError):
            raise
        except Exception as error:
            logger.exception("the %s tool failed", step.tool)
            result, step.state = Result(_unexplained(error)), Step.State.FAILED
        if calls.is_too_large(result):
            result = await in_thread(calls.stored_apart, result, self.result_path)
        await uninterrupted(self._writer.write(lambda: self._settle(result)))
        if self._host.cancelled:
            raise Stopped
        return step

    def _open(self) -> None:
        if self._host.cancelled:
            raise Stopped
        self._writer.save_step(self.step)
        self._access = chat_access(self.chat) if self.chat.workspace_id else None

    async def _run_tool(self, tool: Tool[Any], arguments: Any) -> Result:
        if tool.screened:
            await self._screen()
        if not tool.read_only:
            await self._host.snapshot_taken.wait()
        return await tool.run(self, arguments)

    def _settle(self, result: Result) -> None:
        step = self.step
        step.result, step.card, step.ended = result.text, result.card, timezone.now()
        step.stored_result = str(result.stored.relative_to(settings.MEDIA_ROOT)) if result.stored else ""
        self._writer.save_step(step, "state", "result", "card", "note", "stored_result", "ended")
        if step.call_seq:
            self._host.append([record.result(step, result.images)])
        if self._has_children:
            closing.abort(step.children.all(), self.turn)

    async def _screen(self) -> None:
        if self.chat.mode != Mode.AUTO_REVIEW or self._screened:
            return
        said = await in_database(helpers.what_the_person_said, self.turn)
        if reason := await screening.objection(self._host.client, said, self.step.tool, self.step.arguments):
            raise approvals.denied_by_review(reason)
        self._screened = True

    @property
    def access(self) -> Access:
        return self._access or chat_access(self.chat)

    @property
    def result_path(self) -> Path:
        return self.chat.results_folder / f"step-{self.step.pk}.txt"

    @property
    def callable_tools(self) -> Sequence[str]:
        return [name for name in self._host.tools if name != self.step.tool]

    async def change_set(self) -> ChangeSet:
        return self.turn.change_set or await in_database(helpers.change_set_for, self.chat)

    def emit(self, output: str) -> None:
        self._writer.emit(self.step, output)

    async def ask(self, question: str, *, widen_to: str = "") -> None:
        await self._screen()
        if not self.turn.attended:
            raise approvals.nobody_to_ask(self.step, widen_to)
        call = json.dumps([self.step.tool, {**self.step.arguments, "justification": ""}], sort_keys=True)
        if widen_to and call in self._host.refused_retries:
            raise Refusal("the user has already refused wider access for this call; go on another way")
        approval = await self._writer.write(lambda: self._open_approval(question))
        while not approval.answer:
            await self._host.lease.woken.wait()
            await in_database(approval.refresh_from_db, fields=["answer", "instructions"])
        await self._writer.write(lambda: self._writer.save_step(self.step))
        if approval.answer != Approval.Answer.ALLOW:
            self._host.refused_retries.add(call)
            self._host.cancelled |= approval.answer == Approval.Answer.CANCEL
            raise approvals.rejection(approval, widen_to)

    def _open_approval(self, question: str) -> Approval:
        self._writer.save_step(self.step)
        return approvals.open_approval(self.chat, self.step, question)

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        nested = Step(turn=self.turn, parent=self.step, after_seq=self.step.after_seq, tool=tool, arguments=arguments)
        self._has_children = True
        await RunningStep(self._host, nested).run()
        if nested.state != Step.State.SETTLED:
            raise Refusal(nested.result.removeprefix("Error: "))
        return nested.result

    async def set_todos(self, todos: list[dict[str, str]]) -> None:
        await self._writer.write(lambda: None, todos=todos)

    async def start_job(self, description: str, work: Callable[[Path], Awaitable[str]]) -> Job:
        return await self._writer.write(lambda: jobs.start(self.chat, description, work))

    async def stop_job(self, job: Job) -> None:
        await jobs.stop_and_wait(job)

    async def run_helper(self, description: str, prompt: str) -> str:
        return await helpers.run(await self._writer.write(lambda: self._open_helper(description)), prompt)

    async def start_helper(self, description: str, prompt: str) -> Job:
        def change() -> Job:
            helper = self._open_helper(description)
            return jobs.start(self.chat, description, lambda output: helpers.run(helper, prompt), helper)

        return await self._writer.write(change)

    def _open_helper(self, description: str) -> Session:
        self.step.helper = helper = helpers.create(self.chat, description)
        self._writer.save_step(self.step, "helper")
        return helper


def _unexplained(error: Exception) -> str:
    return f"Error: {type(error).__name__}: {str(error) or 'tool_failed'}"
