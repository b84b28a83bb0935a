"""The hooks around a turn: SessionStart, UserPromptSubmit and Stop, and the notes on those that do not run."""

from collections.abc import Sequence

from django.template.defaultfilters import pluralize

from review_app.state import digest
from review_app.visible import first_of
from sessions_app import record
from sessions_app.agents.calls.hook_steps import HookRunner
from sessions_app.agents.protocol import Assignment, Recorder
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Entry, Step, Turn
from sessions_app.models.payloads import MessageKind, NoteData, NoteKind
from sessions_app.tools.hooks import sources
from sessions_app.tools.hooks.config import Config, Event

MOST_CONTINUATIONS = 8
NAMED_PROBLEMS = 3


class TurnHooks:
    """Serves one turn. A helper chat has only the hooks around its calls, as in Claude Code."""

    def __init__(self, assignment: Assignment, recorder: Recorder) -> None:
        """Reads the project's files, so make it on a thread."""
        self._assignment = assignment
        self._workspace = assignment.chat.workspace
        self._is_helper = assignment.chat.parent_id is not None
        self._continuations = 0
        self._project = self._read_project()
        self.runner = HookRunner(sources.to_run(self._workspace, self._project) if self._workspace else [], recorder)

    async def at_start(self) -> None:
        """Runs the SessionStart hooks if they are due, and then those for the turn's prompt."""
        if self._is_helper:
            return
        await self._say_what_waits(self._project)
        if self.runner.matching(Event.SESSION_START) and (source := await in_database(self._source_of_start)):
            await self.runner.run_all(self.runner.matching(Event.SESSION_START, [source]), {"source": source})
        if self.runner.matching(Event.PROMPT):
            of_this_turn = self._assignment.version.entries.filter(turn__state=Turn.State.RUNNING)
            await self.on_messages(await in_database(list, of_this_turn))

    async def on_messages(self, entries: Sequence[Entry]) -> None:
        """Runs the UserPromptSubmit hooks on the person's messages. One that is blocked ends the turn."""
        hooks = self.runner.matching(Event.PROMPT)
        if self._is_helper or not hooks:
            return
        for message in filter(_is_the_persons, entries):
            verdicts = await self.runner.run_all(hooks, {"prompt": message.text})
            if objections := [verdict.objection for verdict in verdicts if verdict.objection]:
                self.runner.stop_reason = "A UserPromptSubmit hook blocked the message: " + "\n".join(objections)
                stand_in = record.note(NoteKind.HOOK, "A hook blocked the user's message here, so it is left out.")
                stand_in.replaces = [message.seq]
                self.runner.notes.append(stand_in)

    async def ask_for_more(self, answer: str) -> bool:
        """Runs the Stop hooks, and says whether the model must go on."""
        if self._is_helper or not self._workspace:
            return False
        payload = {"stop_hook_active": self._continuations > 0, "last_assistant_message": answer}
        verdicts = await self.runner.run_all(self.runner.matching(Event.STOP), payload)
        objections = [verdict.objection for verdict in verdicts if verdict.objection]
        if objections and not self.runner.stop_reason:
            if self._continuations < MOST_CONTINUATIONS:
                self._continuations += 1
                self.runner.tell_model("A Stop hook asks for more work:\n" + "\n".join(objections))
                return True
            text = f"A Stop hook still objects after {MOST_CONTINUATIONS} rounds of more work, so the turn ends here."
            self.runner.notes.append(_notice(text))
        # The turn has finished, so a hook that stops it now does not fail it.
        self.runner.stop_reason = ""
        await self._say_what_waits(await in_thread(self._read_project))
        return False

    def _read_project(self) -> Config:
        access = self._assignment.access
        return sources.of_project(access) if access else Config()

    async def _say_what_waits(self, project: Config) -> None:
        if project.hooks or project.problems:
            self.runner.notes += await in_database(self._new_notices, project)

    def _new_notices(self, project: Config) -> list[Entry]:
        """Returns notes on the hooks that cannot run or wait for trust, less those that the chat has had."""
        assert self._workspace
        self._workspace.refresh_from_db(fields=["trusted_hooks"])
        notices = []
        if project.problems:
            notices.append(_notice(" ".join(first_of(project.problems, NAMED_PROBLEMS))))
        if waiting := sorted({hook.digest for hook in sources.waiting(self._workspace, project.hooks)}):
            count = len(waiting)
            text = f"This project has {count} new or changed hook{pluralize(count)}, which will not run until trusted."
            notices.append(_notice(text, digest("".join(waiting).encode())))
        shown = self._assignment.version.path_entries().filter(shown=True, type=Entry.Type.NOTE)
        said = list(shown.values_list("text", "data"))
        return [notice for notice in notices if (notice.text, notice.data) not in said]

    def _source_of_start(self) -> str:
        """Returns "startup" or "compact", or "" if SessionStart has run since the chat began or was summarised."""
        version = self._assignment.version
        summary = version.path_entries().filter(type=Entry.Type.SUMMARY, shown=True).last()
        turns = version.path_turns().filter(seq__gt=summary.seq if summary else 0)
        steps = Step.objects.filter(turn__in=turns, tool=Step.HOOK, parent=None, state=Step.State.SETTLED)
        if Event.SESSION_START in [each["description"] for each in steps.values_list("own_arguments", flat=True)]:
            return ""
        return "compact" if summary else "startup"


def _is_the_persons(entry: Entry) -> bool:
    return entry.type == Entry.Type.MESSAGE and entry.as_message.kind != MessageKind.REMINDER


def _notice(text: str, waiting_hooks: str = "") -> Entry:
    note = record.note(NoteKind.HOOK_NOTICE, text, shown=True)
    note.data = NoteData(NoteKind.HOOK_NOTICE, waiting_hooks=waiting_hooks).stored()
    return note
