"""Each dialect, with payloads and transcripts as the real programs wrote them, less the fields that Oda leaves."""

import json
import os
import shlex
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from review_app.access import Access
from sessions_app.agents.terminal.dialect import LATEST, CannotHook, Place
from sessions_app.agents.terminal.dialects import BY_NAME
from sessions_app.agents.terminal.dialects.transcript import LONGEST_TAIL
from sessions_app.agents.terminal.events import Ended, Opened, Prompted, Returned, Rewound, Said

ID = "01a2d001-5306-7ac1-addb-238022263487"
CUT_SHORT = Ended(was_cut_short=True)
PATCH = "*** Begin Patch\n*** Add File: new.txt\n+new\n*** Update File: a b\n*** Move to: /c\n*** End Patch"


class Run:
    def __init__(self, name, home, can_substitute=True, **environment):
        self.folder = home / 'my "wörk" 🍐'
        scratch = home / "for hooks"
        scratch.mkdir()
        access = Access("workspace-write", self.folder, (), None, trusted=True)
        self.dialect = BY_NAME[name](Place(access, {"HOME": str(home), **environment}, scratch, can_substitute))
        self.transcript = home / f".{name}" / "conversation.jsonl"
        self.transcript.parent.mkdir(exist_ok=True)

    def hook(self, name, **fields):
        common = {"session_id": ID, "transcript_path": str(self.transcript), "cwd": "/shop", "hook_event_name": name}
        return self.dialect.read(common | fields)

    def prompt(self, text="apple", turn="1", **fields):
        return self.hook(self.dialect.prompt_hook, prompt=text, **{self.dialect.turn_key: turn}, **fields)

    def write(self, *records):
        with self.transcript.open("a") as file:
            file.writelines(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture
def claude(scratch):
    return Run("claude", scratch)


@pytest.fixture
def codex(scratch):
    return Run("codex", scratch)


@pytest.fixture
def gemini(scratch):
    return Run("gemini", scratch)


def claudes_user(content, turn="1", parent="p"):
    return {"type": "user", "sessionId": ID, "parentUuid": parent, "promptId": turn, "message": {"content": content}}


def codexs_item(kind, **fields):
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": kind, **fields}}}


def codexs_output(call, output):
    return {"type": "response_item", "payload": {"type": "function_call_output", "call_id": call, "output": output}}


INTERRUPTED = claudes_user([{"type": "text", "text": "[Request interrupted by user for tool use]"}])


@pytest.mark.parametrize(
    ("line", "resumed"),
    [
        ("claude --model opus -c", LATEST),
        ("claude --resume=abc", "abc"),
        ("claude -r --verbose", ""),
        ("claude -r abc --fork-session", ""),
        ("claude -- -c", ""),
        (f"codex resume -m big {ID} go", ID),
        ("codex exec resume --last", LATEST),
        (f"codex fork {ID}", ""),
        ("codex resume", ""),
        ("gemini --resume", LATEST),
        ("gemini -r latest", LATEST),
        ("gemini -r 5", ""),
        (f"gemini -r {ID}", ID),
        ("opencode -c", LATEST),
        ("opencode run -s ses_1", "ses_1"),
        ("opencode -s ses_1 --fork", ""),
    ],
)
def test_arguments_tell_which_conversation_goes_on(line, resumed):
    name, *arguments = line.split()

    assert BY_NAME[name].resumed_by(arguments) == resumed


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".claude.json", '{"projects": {"/shop": {"hasTrustDialogAccepted": true}}}'),
        ("codex", ".codex/config.toml", '[projects."/shop"]\ntrust_level = "trusted"'),
        ("gemini", ".gemini/trustedFolders.json", '{"/shop": "TRUST_FOLDER", "/other": "DO_NOT_TRUST"}'),
    ],
)
def test_only_a_folder_that_the_program_trusts_is_trusted(scratch, name, file, text):
    def trusts(folder):
        return BY_NAME[name].is_trusted(Path(folder), {"HOME": str(scratch)})

    assert not trusts("/shop")
    (scratch / file).parent.mkdir(exist_ok=True)
    (scratch / file).write_text(text)
    assert (trusts("/shop"), trusts("/other")) == (True, False)
    (scratch / file).write_bytes(b"[\xff")
    assert not trusts("/shop")


def test_a_hook_runs_from_a_path_with_spaces_and_lets_the_program_go_on_without_oda(claude):
    _, _, plugin, *arguments = claude.dialect.start(["--settings", "mine.json"]).words

    assert arguments == ["--settings", "mine.json"]
    for hook in json.loads(Path(plugin, "hooks/hooks.json").read_text())["hooks"]["SessionStart"][0]["hooks"]:
        ran = subprocess.run(hook["command"], shell=True, input=b"{}", capture_output=True)
        assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")


def test_claudes_streamed_answer_is_said_once(claude):
    assert claude.prompt() == [Opened(ID), Prompted("apple")]
    assert claude.hook("MessageDisplay", delta="All\n", final=False) == []
    assert claude.hook("MessageDisplay", delta="done.", final=True) == [Said("All\ndone.")]
    assert claude.hook("Stop", last_assistant_message="All\ndone.") == [Ended()]

    claude.prompt(turn="2")
    assert claude.hook("Stop", last_assistant_message="All\ndone.") == [Said("All\ndone."), Ended()]


def test_claude_tells_an_exit_code_from_an_edit_that_never_ran(claude):
    command = {"tool_use_id": "a", "tool_name": "Bash", "tool_input": {"command": "exit 2"}}
    edit = {"tool_use_id": "b", "tool_name": "Edit", "tool_input": {"file_path": "/shop/a"}}
    claude.hook("PreToolUse", **command)

    assert claude.hook("PostToolUseFailure", **command, error="Exit code 2\nhi") == [Returned("a", "hi", exit_code=2)]
    refusal = {"tool_response": "<tool_use_error>Not found.</tool_use_error>"}
    call, result = claude.hook("PostToolBatch", tool_calls=[command, edit | refusal])[-2:]
    assert (call.id, call.kind, call.paths) == ("b", "edit", ["/shop/a"])
    assert result == Returned("b", "Not found.", has_failed=True)


def test_only_a_new_prompt_of_the_person_begins_their_turn(claude):
    claude.prompt()

    assert claude.prompt("also") == [Opened(ID), Prompted("also", joins_turn=True)]
    assert claude.prompt("child", turn="2", agent_id="x") == claude.hook("Stop", agent_id="x") == []
    assert claude.hook("PreToolUse", agent_id="x", tool_use_id="a", tool_name="Read", tool_input={})
    assert claude.prompt("<task-notification>", turn="3")[-1].is_from_program


def test_claudes_transcript_tells_of_esc_in_this_turn_and_of_a_rewind(claude):
    claude.write(INTERRUPTED)
    claude.prompt()
    claude.write(claudes_user("apple"), INTERRUPTED | {"promptId": "0"}, [], {"type": "user", "message": 1})
    assert claude.dialect.catch_up() == []

    claude.write(INTERRUPTED)
    assert claude.dialect.catch_up() == [CUT_SHORT]

    claude.prompt(turn="2")
    claude.write(claudes_user("instead", turn="2"))
    assert claude.dialect.catch_up() == [Rewound()]


def test_claudes_status_file_tells_of_esc_before_any_answer(claude, monkeypatch):
    def at(second, *, idle_since):
        monkeypatch.setattr("sessions_app.agents.terminal.dialects.claude.time", SimpleNamespace(time=lambda: second))
        status.write_text(json.dumps({"sessionId": ID, "status": "idle", "statusUpdatedAt": idle_since * 1000}))
        return claude.dialect.catch_up()

    status = claude.transcript.parent / "sessions/3.json"
    status.parent.mkdir()
    at(100, idle_since=90)
    claude.prompt()

    assert at(105, idle_since=90) == []
    # The hook that reports a failed model may still come.
    assert at(106, idle_since=106) == []
    assert at(108, idle_since=106) == [CUT_SHORT]
    assert at(109, idle_since=106) == []


def test_a_line_is_read_once_it_is_whole_and_only_from_the_tail(claude):
    claude.prompt()
    claude.write(INTERRUPTED, "x" * LONGEST_TAIL)
    with claude.transcript.open("a") as file:
        print(json.dumps(INTERRUPTED), end="", file=file, flush=True)
        assert claude.dialect.catch_up() == []
        print(file=file)

    assert claude.dialect.catch_up() == [CUT_SHORT]


@pytest.mark.parametrize("forgery", ["elsewhere", "link", "later link", "pipe"])
def test_a_transcript_outside_the_programs_folder_is_not_read(claude, scratch, forgery):
    outside = scratch / "outside.jsonl"
    if forgery == "link":
        claude.transcript.symlink_to(outside)
    if forgery == "pipe":
        os.mkfifo(claude.transcript)
    claude.prompt(transcript_path=str(outside if forgery == "elsewhere" else claude.transcript))
    if forgery == "later link":
        claude.transcript.symlink_to(outside)
    outside.write_text(f"{json.dumps(INTERRUPTED)}\n")

    assert claude.dialect.catch_up() == []


def test_codex_gets_trust_and_reviewed_hooks_before_the_persons_own_options(codex):
    words = codex.dialect.start(["resume", "-c", "model=big"]).words

    assert words[-4:] == ["--no-daemon", "resume", "-c", "model=big"]
    config = tomllib.loads("\n".join(words[2:-4:2]))
    assert config["projects"] == {str(codex.folder): {"trust_level": "trusted"}}
    assert len(config["hooks"].pop("state")) == len(config["hooks"])
    assert Path(shlex.split(config["hooks"]["Stop"][0]["hooks"][0]["command"])[-1]).is_file()


@pytest.mark.parametrize(
    ("tool", "command", "kind", "paths"),
    [
        ("apply_patch", PATCH, "edit", ["/shop/new.txt", "/shop/a b", "/c"]),
        ("Bash", f"apply_patch <<'END'\n{PATCH}\nEND", "edit", ["/shop/new.txt", "/shop/a b", "/c"]),
        ("Bash", f"apply_patch <<'END'\n{PATCH}\nEND\nrm x", "execute", []),
    ],
)
def test_codexs_patch_is_an_edit_of_its_files(codex, tool, command, kind, paths):
    [call] = codex.hook("PreToolUse", tool_use_id="a", tool_name=tool, tool_input={"command": command})

    assert (call.kind, call.paths) == (kind, paths)


def test_codexs_transcript_gives_words_exit_codes_and_failures(codex):
    codex.prompt()
    codex.write(
        codexs_output("server", "Process running with session ID 53563"),
        codexs_item("CommandExecution", id="slow", aggregated_output="hi\n", exit_code=2),
        codexs_item("FileChange", id="patch", status="completed", stdout="Success.", stderr=""),
        codexs_output("bad", "apply_patch verification failed"),
        codexs_item("AgentMessage", content=[{"type": "Text", "text": "Done."}]),
    )

    assert codex.hook("Stop", last_assistant_message="Done.") == [
        Returned("slow", "hi\n", exit_code=2),
        Returned("patch", "Success."),
        Returned("bad", "apply_patch verification failed", has_failed=True),
        Said("Done."),
        Returned("server", "Process running with session ID 53563"),
        Ended(),
    ]

    codex.prompt(turn="2")
    codex.write(*({"payload": {"type": "task_complete", "turn_id": turn, "error": {"message": turn}}} for turn in "12"))
    assert codex.dialect.catch_up() == [Ended(error="2")]


def test_codex_has_rewound_when_its_conversation_gets_a_new_transcript(codex):
    assert codex.hook("SessionStart") == codex.hook("SessionStart") == [Opened(ID)]
    assert codex.hook("SessionStart", transcript_path="other.jsonl") == [Opened(ID), Rewound()]


def test_gemini_sees_the_persons_settings_and_hooks_with_odas_added(gemini):
    file = gemini.transcript.with_name("settings.json")
    text = '\ufeff{ // Mine\n"proxy": "http://a/*b*/", /* "x": 1, */ "hooks": {"AfterTool": [{"matcher": "own"}]}}'
    file.write_text(text)

    seen = json.loads(gemini.dialect.start([]).substitutes[file].read_text())

    assert (seen["proxy"], seen["hooks"]["AfterTool"][0]) == ("http://a/*b*/", {"matcher": "own"})
    assert seen["hooks"]["AfterTool"][1]["hooks"][0]["name"] == "Oda"
    assert file.read_text() == text


@pytest.mark.parametrize(("text", "can_substitute"), [("{", True), ("[]", True), ('{"hooks": 1}', True), ("{}", False)])
def test_gemini_is_not_followed_where_its_settings_cannot_be_added_to(scratch, text, can_substitute):
    gemini = Run("gemini", scratch, can_substitute)
    gemini.transcript.with_name("settings.json").write_text(text)

    with pytest.raises(CannotHook):
        gemini.dialect.start([])


def test_geminis_results_find_their_calls_without_ids(gemini):
    def hook(name, command, **fields):
        return gemini.hook(name, tool_name="run_shell_command", tool_input={"command": command}, **fields)[0]

    first, second = hook("BeforeTool", "one"), hook("BeforeTool", "two")
    exited = "<untrusted_context>\nOutput: hi\nExit Code: 2\nProcess Group PGID: 21894\n</untrusted_context>"

    assert hook("AfterTool", "one", tool_response={"llmContent": exited}) == Returned(first.id, "hi", exit_code=2)
    failure = {"llmContent": "No", "error": {"message": "No"}}
    assert hook("AfterTool", "changed", tool_response=failure) == Returned(second.id, "No", has_failed=True)


def test_geminis_words_and_endings_come_from_its_transcript_or_else_its_hook(gemini):
    gemini.prompt(turn=None)
    gemini.write(*({"type": "gemini", "content": text} for text in ("Look.", "Look.", "", "Done.")))
    assert gemini.hook("AfterAgent", prompt_response="Look.  \nDone. ") == [Said("Look."), Said("Done."), Ended()]

    gemini.prompt(turn=None)
    assert gemini.hook("AfterAgent", prompt_response="Done. ") == [Said("Done."), Ended()]

    gemini.write({"type": "info", "content": "Request cancelled."}, {"type": "error", "content": "[API Error: No]"})
    assert gemini.dialect.catch_up() == [CUT_SHORT, Ended(error="[API Error: No]")]


@pytest.mark.parametrize("key", ["plugin", "plugins"])
def test_opencode_keeps_the_persons_config_and_plugins(scratch, key):
    opencode = Run("opencode", scratch, OPENCODE_CONFIG_CONTENT=json.dumps({"model": "own/big", key: ["mine"]}))

    config = json.loads(opencode.dialect.start([]).variables["OPENCODE_CONFIG_CONTENT"])

    own, odas = config.pop(key)
    assert (config, own) == ({"model": "own/big"}, "mine")
    assert Path(odas, "index.js").is_file()


@pytest.mark.parametrize(
    ("content", "arguments", "added"),
    [("1", ["-c"], []), ("--standalone", ["-c"], ["--standalone"]), ("--standalone", ["service", "status"], [])],
)
def test_only_an_opencode_with_a_shared_server_is_kept_from_it(scratch, content, arguments, added):
    (scratch / "opencode").write_text(content)
    (scratch / "opencode").chmod(0o755)

    start = Run("opencode", scratch, PATH=str(scratch)).dialect.start(arguments)

    assert start.words == ["opencode", *added, *arguments]


def test_opencodes_results_keep_their_exit_codes_and_failures(scratch):
    opencode = Run("opencode", scratch)

    exited = opencode.hook("ToolResult", tool_use_id="a", output=[{"type": "text", "text": "hi"}], exit=2)
    failed = opencode.hook("ToolResult", tool_use_id="b", output="File not found", failed=True)

    assert exited + failed == [Returned("a", "hi", exit_code=2), Returned("b", "File not found", has_failed=True)]
