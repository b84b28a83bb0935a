"""What the model sees of a version's path: its entries, with each replacement standing in for what it replaces."""

from collections.abc import Iterable

from pydantic_ai import messages as ai

from sessions_app.agent import entries as convert
from sessions_app.models import Entry, Version

Type = Entry.Type
BYTES_A_TOKEN = 3.5
TOKENS_A_PICTURE = 1600


class Context:
    def __init__(self, overhead: int = 0) -> None:
        self.entries: list[Entry] = []
        self.call_ids: set[str] = set()
        self._overhead = overhead
        self._content: dict[int, ai.ModelResponse | list[ai.ModelRequestPart]] = {}
        self._tokens: int | None = None

    @classmethod
    def load(cls, version: Version, overhead: int) -> "Context":
        path = version.path_entries().exclude(type=Type.CALL)
        if summary := path.filter(type=Type.SUMMARY, shown=True).last():
            path = path.filter(seq__gt=summary.data["through"]).exclude(type=Type.SUMMARY, seq__lt=summary.seq)
        context = cls(overhead)
        context.add(path)
        return context

    def add(self, entries: Iterable[Entry]) -> None:
        """Reads attachments from disk, so it belongs on a thread."""
        for entry in entries:
            if entry.type == Type.CALL or entry.data.get("kind") == "compaction":
                continue
            content = self._content[entry.seq] = convert.for_model(entry)
            if entry.replaces:
                self._replace(entry)
                continue
            self.entries.append(entry)
            if isinstance(content, ai.ModelResponse):
                self.call_ids.update(call.tool_call_id for call in content.tool_calls)
            if isinstance(content, ai.ModelResponse) and content.usage.input_tokens:
                self._tokens = content.usage.total_tokens
            elif self._tokens is not None:
                self._tokens += tokens_in(entry)

    def _replace(self, stand_in: Entry) -> None:
        replaced = set(stand_in.replaces)
        place = next((i for i, entry in enumerate(self.entries) if entry.seq in replaced), None)
        self.entries = [entry for entry in self.entries if entry.seq not in replaced]
        if stand_in.type == Type.SUMMARY:
            self.entries.insert(0, stand_in)
        elif place is not None:
            self.entries.insert(place, stand_in)
        self._tokens = None

    @property
    def tokens(self) -> int:
        """The provider's last count, plus an estimate of what came since."""
        if self._tokens is None:
            self._tokens = self._overhead + sum(map(tokens_in, self.entries))
        return self._tokens

    def messages(self) -> list[ai.ModelMessage]:
        messages: list[ai.ModelMessage] = []
        calls: list[ai.ToolCallPart] = []
        parts: list[ai.ModelRequestPart] = []
        for entry in self.entries:
            content = self._content[entry.seq]
            if not isinstance(content, ai.ModelResponse):
                parts += content
            elif content.text or content.tool_calls:
                messages += [*_request(calls, parts), content]
                calls, parts = content.tool_calls, []
        return [*messages, *_request(calls, parts)]


def _request(calls: list[ai.ToolCallPart], parts: list[ai.ModelRequestPart]) -> list[ai.ModelRequest]:
    """Providers refuse a request unless each call has exactly one result, in order, before anything else."""
    results = {part.tool_call_id: part for part in parts if isinstance(part, ai.ToolReturnPart)}
    ordered: list[ai.ModelRequestPart] = [
        results.get(call.tool_call_id)
        or ai.ToolReturnPart(call.tool_name, "Error: no result was recorded", call.tool_call_id)
        for call in calls
    ]
    ordered += [part for part in parts if not isinstance(part, ai.ToolReturnPart)]
    return [ai.ModelRequest(ordered)] if ordered else []


def estimate(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_A_TOKEN) + 4


def tokens_in(entry: Entry) -> int:
    parts = entry.data.get("response", {}).get("parts", ())
    arguments = "".join(str(part.get("args") or "") for part in parts)
    return estimate(entry.text + arguments) + TOKENS_A_PICTURE * len(entry.data.get("attachments", ()))
