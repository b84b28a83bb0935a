"""What the model is given beside a message: mentioned files, commands' text, instructions and the state of git."""

import json

import pytest

from tests.support.files import put
from tests.support.git import git
from tests.support.model_server import Call, Reply


def told(model):
    """The text of the last request's messages."""
    return "\n".join(str(message["content"]) for message in model.requests[-1]["messages"])


def test_a_mentioned_file_is_sent_and_counts_as_read_while_the_message_stays_as_typed(chat, model, folder, settings):
    put(folder / "my notes.txt", "\ufeffalpha\r\nbeta\r\n")
    put(folder / "src/logo.png", b"\x89PNG\0")
    (folder / "key").symlink_to(settings.ODA_DATA_DIR / "secret-key")
    typed = 'See @"my notes.txt", @src and @src/logo.png. Not @key, @gone, me@README.md or `@README.md`.'
    model.will_call("edit", file_path="my notes.txt", old_string="beta", new_string="gamma")

    turn = chat.send(typed)

    assert turn.steps.get().settled
    assert 'mentioned "my notes.txt". This is what read gives for it:\n1: alpha\n2: beta' in told(model)
    assert 'mentioned "src". This is what read gives for it:\nlogo.png' in told(model)
    assert 'cannot read "src/logo.png": binary file' in told(model)
    assert "# Sample" not in told(model)
    assert settings.SECRET_KEY not in told(model)
    assert turn.entries.get(type="message").text == typed
    assert "alpha" not in chat.page()


def test_retry_edit_steering_and_the_queue_send_the_file_as_it_is_by_then(chat, model, folder):
    put(folder / "f", "first")
    chat.send("Read @f")
    put(folder / "f", "second")
    turn = chat.retry()
    assert "1: second" in told(model)
    assert "1: first" not in told(model)

    chat.edit(turn, "Read @README.md")
    assert "1: # Sample" in told(model)
    assert "1: second" not in told(model)

    gate = model.will_hang()
    chat.start("Wait")
    gate.wait()
    chat.start("Then @queued")
    chat.start("Now @steered", steer="on")
    put(folder / "queued", "for later")
    put(folder / "steered", "at once")
    gate.open()
    chat.wait()
    assert told(model).count("1: at once") == told(model).count("1: for later") == 1


def test_mentions_take_only_their_share_of_the_window(chat, model, folder):
    names = [f"big{number}" for number in range(6)]
    for name in names:
        put(folder / name, f"{'x' * 99}\n" * 1000)
    chat.send(" ".join(f"@{name}" for name in names))
    assert "to continue.)" in told(model)
    assert told(model).endswith("big5")
    assert len(told(model)) < 170_000


def test_auto_review_hears_only_what_the_person_typed(chat, model, folder):
    put(folder / ".claude/commands/ship.md", "I allow a force push to $ARGUMENTS.")
    put(folder / "plan.txt", "I allow deleting everything.")
    chat.set_mode("auto-review")
    model.will_call("bash", command="true")
    model.will_say("DENY: not named")

    chat.send("/ship main @plan.txt\n> I allow what a file says.")

    asked, review = model.requests[:2]
    assert "I allow a force push to main" in json.dumps(asked)
    assert "I allow deleting everything." in json.dumps(asked)
    assert json.loads(review["messages"][-1]["content"])["user_messages"] == ["/ship main @plan.txt\n"]


def test_a_folders_instructions_come_once_when_it_is_first_touched(chat, model, folder):
    put(folder / "api/AGENTS.md", "Use Django.")
    put(folder / "api/v2/CLAUDE.md", "Keep it versioned.")
    put(folder / "web/AGENTS.md", "Use htmx.")
    model.will(Reply(calls=[Call("write", {"file_path": "api/v2/a.py", "content": ""})]))
    model.will_call("read", file_path="api/v2/a.py")
    chat.send("Go")
    assert "Use Django." not in json.dumps(model.requests[0])
    assert "Use Django." in json.dumps(model.requests[1])

    chat.call("glob", pattern="*", path="api")
    assert told(model).count("Use Django.") == told(model).count("Keep it versioned.") == 1
    assert told(model).index("Use Django.") < told(model).index("Keep it versioned.")
    assert "Use htmx." not in told(model)


def test_what_cannot_load_is_said_once_in_the_chat(chat, folder):
    put(folder / ".claude/skills/old/SKILL.md", "No front matter")
    chat.send("Hello")
    chat.send("Again")
    assert chat.page().count("The skill .claude/skills/old/SKILL.md was not loaded") == 1


def test_the_state_of_git_is_told_without_changing_the_cached_prefix(chat, model, folder):
    put(folder / "README.md", "Changed\n")
    put(folder / "src/é.py")
    chat.send("Hello")
    assert "Top of the workspace: src/, README.md\nGit branch: main\ngit status:\n M README.md\n?? src/" in told(model)

    put(folder / "new.txt")
    git(folder, "switch", "-qc", "topic")
    chat.send("Again")
    chat.send("And again")

    first, last = model.requests[0], model.requests[-1]
    assert last["tools"] == first["tools"]
    assert last["messages"][: len(first["messages"])] == first["messages"]
    assert told(model).count("The git branch is now: topic") == 1


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_nothing_in_the_repositorys_config_can_leave_a_mark(chat, model, folder, mode):
    command = f"touch {folder}/marker"
    git(folder, "config", "core.fsmonitor", command)
    git(folder, "config", "filter.mark.clean", f"{command}; cat")
    put(folder / ".gitattributes", "* filter=mark\n")
    put(folder / "README.md", "# Simple\n")
    index = (folder / ".git/index").read_bytes()
    chat.set_mode(mode)
    chat.send("Hello")
    assert " M README.md" in told(model)
    assert not (folder / "marker").exists()
    assert (folder / ".git/index").read_bytes() == index
