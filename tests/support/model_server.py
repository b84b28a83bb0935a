"""A scripted model behind a real HTTP server. It answers 400 to whatever a real provider would refuse."""

import itertools
import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.wire_formats import BY_PATH, Refused

KEY = "sk-scripted"
_call_numbers = itertools.count(1)


@dataclass
class Call:
    tool: str
    arguments: str | dict
    id: str = field(default_factory=lambda: f"call_{next(_call_numbers)}")

    def __post_init__(self):
        if isinstance(self.arguments, dict):
            self.arguments = json.dumps(self.arguments)


@dataclass
class Reply:
    """Text and reasoning are lists of streamed pieces; a callable among them, such as a Gate, runs at that point."""

    text: list = ()
    calls: list = ()
    reasoning: list = ()
    cut_off: bool = False
    too_long: bool = False

    @property
    def whole_reasoning(self):
        return "".join(piece for piece in self.reasoning if not callable(piece))


@dataclass
class Failure:
    status: int
    message: str
    code: str = "error"
    headers: dict = field(default_factory=dict)


class Gate:
    """Holds a stream until the test opens it."""

    def __init__(self):
        self.reached, self._opened = threading.Event(), threading.Event()

    def __call__(self):
        self.reached.set()
        self._opened.wait(120)

    def wait(self):
        assert self.reached.wait(60), "the stream never reached the gate"

    def open(self):
        self._opened.set()


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._gates = []
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def reset(self):
        for gate in self._gates:
            gate.open()
        self.script, self.requests, self.refused, self.reasoning_by_call, self._gates = deque(), [], [], {}, []
        self.window = None
        self.otherwise = lambda body: Reply(["Done."])

    @property
    def environment(self):
        return {"ODA_MODEL": "openai-compatible:scripted", "ODA_BASE_URL": self.url, "ODA_API_KEY": KEY}

    def gate(self):
        self._gates.append(Gate())
        return self._gates[-1]

    def will(self, *replies):
        self.script.extend(replies)

    def will_say(self, *pieces):
        self.will(Reply(pieces))

    def will_call(self, tool, /, **arguments):
        self.will_call_all((tool, arguments))

    def will_call_all(self, *calls):
        self.will(Reply(calls=[Call(*call) for call in calls]))

    def will_hang(self):
        """Returns the gate that holds the next reply."""
        self.will_say(gate := self.gate(), "Done.")
        return gate

    @property
    def last_seen(self):
        """All that the newest request held, as text."""
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def answer(self, wire, body, tokens):
        self.requests.append(body)
        try:
            wire.check(body, self.reasoning_by_call)
        except (Refused, ValueError) as refusal:
            self.refused.append(str(refusal))
            return Failure(400, str(refusal))
        if self.window and tokens > self.window:
            return Failure(400, f"This model's maximum context length is {self.window}", "context_length_exceeded")
        reply = self.script.popleft() if self.script else self.otherwise(body)
        if isinstance(reply, Reply):
            self.reasoning_by_call |= {call.id: reply.whole_reasoning for call in reply.calls}
        return reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.asked_at = time.perf_counter()
        body, tokens = json.loads(raw), len(raw) // 4
        wire = next(wire for ending, wire in BY_PATH.items() if urlsplit(self.path).path.endswith(ending))
        keys = [self.headers.get(name, "") for name in ("Authorization", "X-Api-Key", "X-Goog-Api-Key")]
        reply = self.server.answer(wire, body, tokens) if KEY in " ".join(keys).split() else Failure(401, "Invalid key")
        with suppress(ConnectionError):
            if isinstance(reply, Failure):
                self._fail(reply)
            else:
                self._stream(wire.events(reply, body, tokens))

    def _fail(self, failure):
        error = {"type": failure.code, "code": failure.code, "message": failure.message}
        data = json.dumps({"type": "error", "error": error}).encode()
        self._start(failure.status, {"Content-Type": "application/json", "Content-Length": len(data)} | failure.headers)
        self.wfile.write(data)

    def _stream(self, events):
        self._start(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events:
            if callable(event):
                event()
                continue
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *arguments):
        pass
