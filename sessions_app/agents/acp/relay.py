"""Turns what an agent says during a turn into drafts, answers and steps."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from review_app.errors import Code, NobodyToAsk, Refusal
from review_app.fields import storable
from review_app.masking import in_all_strings
from sessions_app.agents.acp import lending, messages, real_changes
from sessions_app.agents.acp.calls import Call
from sessions_app.agents.acp.lending import LentCall
from sessions_app.agents.acp.process import AgentProcess, Heard
from sessions_app.agents.acp.rows import MOST_CALLS, Row, Rows
from sessions_app.agents.calls.toolbox import Toolbox
from sessions_app.agents.protocol import Recorder, Rejected, StepRecorder
from sessions_app.executors import in_thread
from sessions_app.models import Approval
from sessions_app.models.payloads import AgentOption, Todo
from sessions_app.models.usage import Usage

SHOWN_OUTPUT_CHARACTERS = 30_000
LABEL_CHARACTERS = 500
OPTION_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
# Some agents write a file first, and announce the call afterwards.
ANNOUNCING_TAKES = timedelta(seconds=0.5)


class Relay(Rows):
    def __init__(self, agent: AgentProcess, recorder: Recorder, usage: Usage) -> None:
        super().__init__(agent.name, recorder, agent.failure)
        self.instructions = ""
        """What the person asked for in place of a step that they rejected. The agent has yet to be told."""
        self.has_rejected = False
        self.shows_words = True
        self._lent_calls = 0
        self._lent_calls_reported = 0
        self._agent = agent
        self._context = Usage(context=usage.context, window=usage.window)

    async def take(self, heard: Heard) -> None:
        heard = await self._without_secrets(heard)
        if heard.answer:
            answer = await self._answer(heard)
            if not heard.answer.done():
                heard.answer.set_result(answer)
            return
        update = heard.content
        match update:
            case {"sessionUpdate": "agent_message_chunk"} if self.shows_words:
                self._show(replace(self._draft, text=self._draft.text + self._words.feed(_text_of(update))))
            case {"sessionUpdate": "agent_thought_chunk"} if self.shows_words:
                self._show(
                    replace(self._draft, reasoning=self._draft.reasoning + self._thoughts.feed(_text_of(update)))
                )
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                await self._follow(messages.CallUpdate.model_validate(update), heard.at)
            case {"sessionUpdate": "plan"}:
                await self._recorder.set_todos(
                    list(map(_todo, messages.ChecklistUpdate.model_validate(update).entries))
                )
            case {"sessionUpdate": "usage_update"}:
                self._count_context(messages.ContextUse.model_validate(update))

    async def _without_secrets(self, heard: Heard) -> Heard:
        """The agent reads files by itself, so all that it reports may hold them."""
        secrets = self._recorder.secrets
        if not secrets.applies:
            return heard
        content = heard.content
        if isinstance(content, LentCall):
            arguments = await in_thread(in_all_strings, content.arguments, secrets.apply)
            return replace(heard, content=replace(content, arguments=arguments))
        if secrets.masks.is_quick_for(str(content)):
            return replace(heard, content=in_all_strings(content, secrets.apply))
        return replace(heard, content=await in_thread(in_all_strings, content, secrets.apply))

    def _count_context(self, use: messages.ContextUse) -> None:
        self._context = Usage(context=use.used, window=use.size)
        spent = 0.0
        if use.cost and use.cost.currency == "USD":
            spent = use.cost.amount - self._agent.cost
            if spent < 0:  # It has begun to count again.
                spent = use.cost.amount
            self._agent.cost = use.cost.amount
        self._recorder.count(replace(self._context, cost=spent))

    def forget_context(self) -> None:
        """How full another conversation was says nothing of a new one."""
        self._context = Usage()
        self._recorder.count(self._context)

    def count(self, tokens: messages.Tokens) -> None:
        read = max(tokens.total_tokens - tokens.output_tokens, 0)
        cached = tokens.cached_read_tokens or 0
        self._recorder.count(replace(self._context, input=read, output=tokens.output_tokens, cached=cached))

    async def show_waiting_calls(self) -> None:
        """Some agents run a call without ever saying that it has begun."""
        for row in self._open_rows():
            if row.step is None and row.call.has_details:
                await self._begin(row)
                await self._start_tracking(row, row.call.known_since - ANNOUNCING_TAKES)

    def _open_rows(self) -> list[Row]:
        return [row for row in super()._open_rows() if not self._has_odas_step(row)]

    def _has_odas_step(self, row: Row) -> bool:
        """A lent tool's call gets its step when it reaches Oda. One that ends without doing so needs its own."""
        if row.step or not self._agent.lent_tools or not lending.may_be_lent(row.call):
            return False
        return not row.call.has_ended or self._lent_calls > self._lent_calls_reported

    def _row_for(self, update: messages.CallUpdate, at: datetime) -> Row:
        """An update may be for a call that was never announced."""
        self._require_room_for_a_call()
        row = self._rows.setdefault(update.tool_call_id, Row(Call(at)))
        row.call.merge(update)
        return row

    def _require_room_for_a_call(self) -> None:
        if max(len(self._rows), self._lent_calls) >= MOST_CALLS:
            raise self._agent.failure(f"made {MOST_CALLS:,} calls in one turn, and was stopped")

    async def _follow(self, update: messages.CallUpdate, at: datetime) -> None:
        row = self._row_for(update, at)
        call = row.call
        if row.is_closed:
            return
        if self._has_odas_step(row):
            if call.has_ended:
                row.is_closed = True
                self._lent_calls_reported += 1
            return
        if row.step is None:
            if not call.has_ended:
                call.known_since = at
            if call.status == "pending":
                return
            await self._begin(row)
            await self._start_tracking(row, call.known_since - ANNOUNCING_TAKES)
        assert row.step
        if call.has_ended:
            await self._end(row, at)
        elif call.output:
            row.step.emit(call.output[-SHOWN_OUTPUT_CHARACTERS:])

    async def _answer(self, heard: Heard) -> dict[str, Any]:
        if isinstance(heard.content, LentCall):
            return await self._run_lent(heard.content)
        return await self._decide(messages.PermissionRequest.model_validate(heard.content), heard.at)

    async def _run_lent(self, call: LentCall) -> dict[str, Any]:
        self._require_room_for_a_call()
        self._lent_calls += 1
        step = await self._new_step(call.tool, call.arguments)
        entries = await Toolbox(list(self._agent.lent_tools.values()), review_client=None).run(step)
        pictures = await in_thread(lending.pictures_in, entries)
        return {"text": step.step.result, "pictures": pictures, "settled": step.step.settled}

    async def _decide(self, request: messages.PermissionRequest, at: datetime) -> dict[str, Any]:
        row = self._row_for(request.tool_call, at)
        if self._has_odas_step(row) and lending.is_lent(row.call):
            # Oda's tools ask for themselves, where they need to.
            return request.answer("allow_once")
        # The agent waits now, so whatever changes until the answer is someone else's work.
        await self._stop_tracking(row, at)
        step = await self._step_to_approve(row)
        try:
            approval = await step.consult(f"let {self._agent.name} {row.call.wish}", _options_of(request))
        except Rejected as cancellation:
            await self._fail(row, cancellation)
            raise
        await in_thread(self._agent.launch.require_same_access)
        if approval and approval.answer == Approval.Answer.ALLOW:
            await self._start_tracking(row, timezone.now())
            return request.answer("allow_once", approval.replies)
        self.has_rejected = True
        await self._fail(row, _refusal_after(approval))
        if approval and approval.instructions:
            # The protocol's answer has no room for words, so they follow as a prompt of their own.
            self.instructions += f"The user rejected your step, and asked instead: {approval.instructions}\n"
            await self._agent.interrupt()
        return request.answer("reject_once", approval.replies if approval else ())

    async def _step_to_approve(self, row: Row) -> StepRecorder:
        """The person must see what is asked now, which may be more than was announced."""
        if row.step is None or row.is_closed:
            await self._begin(row)
        elif row.call.is_shown_by(row.step.step):
            await row.step.begin(await in_thread(row.call.card))
        else:
            await row.step.fail(Refusal(f"{self._agent.name} changed this step before it ran. See the next one."))
            await self._begin(row)
        assert row.step
        if row.call.hides_old_text and (card := await in_thread(real_changes.proposed, row.call, row.step.access)):
            await row.step.show(card)
        return row.step


def _options_of(request: messages.PermissionRequest) -> list[AgentOption]:
    """The narrowest consent comes first. An option of an unknown kind might allow or reject, so it is left out."""
    return [
        {"id": option.option_id, "label": storable(option.name[:LABEL_CHARACTERS]) or kind, "allows": "allow" in kind}
        for kind in OPTION_KINDS
        for option in request.options
        if option.kind == kind
    ]


def _text_of(update: dict[str, Any]) -> str:
    return messages.Chunk.model_validate(update).content.text


def _todo(entry: messages.PlanEntry) -> Todo:
    match entry.status:
        case "in_progress" | "completed" as status:
            return {"content": entry.content, "status": status}
    return {"content": entry.content, "status": "pending"}


def _refusal_after(approval: Approval | None) -> Refusal:
    if approval is None:
        return NobodyToAsk("This step needed approval, and nobody was there to give it.")
    lines = ["the user rejected this step"]
    if approval.instructions:
        lines.append(f"Instead, the user asked: {approval.instructions}")
    return Rejected("\n".join(lines), Code.REJECTED, approval.instructions)
