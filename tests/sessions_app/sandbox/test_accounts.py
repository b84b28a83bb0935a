"""What an ordinary account reaches, tried through its own chat."""

import os
import shutil

import pytest
from django.contrib.auth.models import User

from review_app.models import Blob
from sessions_app import sandbox
from sessions_app.actions.setup import workspaces
from sessions_app.models import Account
from sessions_app.sandbox.policy import access_for
from tests.support.git import commit_all, git
from tests.support.model_server import Call, Reply
from tests.support.programs import cannot_run
from tests.support.waiting import eventually

SECRET = "gooseberry"


@pytest.fixture(autouse=True)
def own_workspaces_folder(settings, scratch):
    if sandbox.describe() != "bubblewrap":
        cannot_run("bubblewrap does not work on this machine")
    settings.ODA_WORKSPACES_DIR = scratch / "homes"


@pytest.fixture
def ordinary(make_chat, outsider, folder):
    return make_chat(outsider, folder)


@pytest.fixture
def neighbour(transactional_db):
    return workspaces.create(Account.of(User.objects.create_user("neighbour")), "project")


@pytest.fixture
def private_files(neighbour, settings, tmp_path, folder):
    """Another account's workspace and temporary area, the system's temporary area, Oda's data, and a link to each."""
    theirs = access_for(neighbour.owner.account, neighbour, "workspace-write")
    files = [place / "private.txt" for place in (theirs.workspace, *theirs.temporary, tmp_path, settings.ODA_DATA_DIR)]
    for number, file in enumerate(files):
        file.write_text(SECRET)
        (folder / f"link{number}").symlink_to(file)
    yield [*files, *(folder / f"link{number}" for number in range(len(files)))]
    assert [file.read_text() for file in files] == [SECRET] * len(files)
    files[-1].unlink()


def test_no_tool_reads_or_changes_what_is_not_its_own(ordinary, model, private_files):
    for file in private_files:
        model.will_call_all(
            *((tool, {"file_path": str(file)}) for tool in ("read", "read_image", "read_pdf")),
            ("grep", {"pattern": "goose", "path": str(file)}),
            ("write", {"file_path": str(file), "content": "changed"}),
            ("present", {"files": [{"path": str(file)}]}),
            ("bash", {"command": f"cat {file}; echo changed > {file}; true", "description": "Try it"}),
        )
    model.will_call("read", file_path=f"/proc/{os.getpid()}/environ")
    turn = ordinary.send("Look around")
    assert turn.state == "completed"
    assert SECRET not in model.last_seen
    assert set(turn.steps.filter(state="settled").values_list("tool", flat=True)) == {"bash"}


def test_no_preview_shows_what_is_not_its_own(ordinary, private_files):
    for route in ("file_preview", "file_lines", "file_content"):
        assert b"Sample" in ordinary.client.get(ordinary.url(route), {"path": "README.md"}).getvalue()
        for file in private_files:
            assert SECRET.encode() not in ordinary.client.get(ordinary.url(route), {"path": file}).getvalue()


def test_instructions_are_not_read_through_a_link(ordinary, model, folder, private_files):
    (folder / "AGENTS.md").symlink_to(private_files[0])
    assert ordinary.send("Hello").state == "completed"
    assert SECRET not in model.last_seen


def test_a_command_sees_no_other_accounts_processes_or_temporary_files(ordinary, make_chat, neighbour):
    job = {"command": f"touch /tmp/{SECRET} up; exec -a {SECRET} sleep 600", "description": "Wait"}
    make_chat(neighbour.owner, neighbour.path).call("bash", **job, run_in_background=True)
    eventually(lambda: os.path.exists(f"{neighbour.path}/up"))
    seen = ordinary.call("bash", command="cat /proc/[0-9]*/cmdline; ls -A /tmp /dev/shm", description="Look").result
    assert "cmdline" in seen
    assert SECRET not in seen


def test_history_lookups_stay_in_its_own_chats_in_a_shared_folder(ordinary, chat):
    chat.send(f"The {SECRET} plan")
    assert "No prior session matches" in ordinary.call("session_search", query=SECRET).result
    assert SECRET not in ordinary.call("session_event_read", seq=1, session_id=str(chat.id)).result


def test_it_can_neither_choose_nor_ask_for_full_access(ordinary, scratch):
    assert "cannot use the mode" in ordinary.refusal("set_mode", mode="danger-full-access")
    wider = {"sandbox_permissions": "danger-full-access", "justification": "Needed"}
    assert ordinary.call("write", file_path=str(scratch / "outside"), content="", **wider).state == "failed"
    assert not (scratch / "outside").exists()


def test_a_granted_folder_that_became_a_link_opens_nothing(ordinary, folder, neighbour):
    shutil.rmtree(folder)
    folder.symlink_to(neighbour.path)
    assert "closed to your account" in ordinary.refusal("send", 1, text="Look around")


def test_a_grant_that_is_taken_back_ends_at_the_next_step(ordinary, model, outsider, folder):
    gate = model.gate()
    model.will(Reply([gate], [Call("write", {"file_path": "late.txt", "content": ""})]))
    ordinary.start("Write")
    gate.wait()
    outsider.workspaces.all().delete()
    gate.open()
    ordinary.wait()
    assert not (folder / "late.txt").exists()


def test_a_repository_above_its_folder_is_not_recorded(make_chat, outsider, folder):
    (folder / "part").mkdir()
    (folder / "README.md").write_text(SECRET)
    commit_all(folder)
    step = make_chat(outsider, folder / "part").call("bash", command="git log; cat ../README.md", description="Look")
    assert git(folder, "rev-parse", "HEAD").strip() not in step.result
    assert (SECRET in step.result, Blob.objects.filter(owner=outsider).exists()) == (False, False)


def test_workspaces_in_a_system_folder_stop_ordinary_accounts(ordinary, settings, monkeypatch, scratch):
    monkeypatch.setattr("sessions_app.sandbox.policy.SYSTEM_FOLDERS", [str(scratch)])
    assert "move ODA_WORKSPACES_DIR" in ordinary.refusal("send", 1, text="Look around")
