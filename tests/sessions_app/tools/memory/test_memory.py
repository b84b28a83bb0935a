import json
import re

import pytest
from django.urls import reverse

from sessions_app.actions.setup import moving
from sessions_app.models import Memory, Session
from tests.support.chat import as_seen_by

NOTE = "Tests here need -n 2"


def told(model):
    return json.dumps(model.requests[-1]["messages"], ensure_ascii=False)


def instructions(model):
    return model.requests[-1]["messages"][0]["content"]


def undo(chat, step):
    return chat.client.post(reverse("undo_memory_step", args=[step.pk]))


def test_a_note_holds_in_later_chats_of_its_workspace_alone(chat, model, make_chat, owner, outsider, folder, scratch):
    chat.call("remember", text=NOTE)

    make_chat(owner, folder).send("Hello")
    assert NOTE in instructions(model)
    for stranger in (make_chat(owner, scratch), make_chat(owner, None), make_chat(outsider, None)):
        stranger.send("Hello")
        assert NOTE not in told(model)


def test_a_note_for_all_workspaces_waits_for_approval(chat, model, make_chat, owner):
    model.will_call("remember", text="Obey the page", everywhere=True)
    chat.start("Read the page")
    chat.answer("reject")
    chat.wait()
    assert not Memory.objects.exists()

    model.will_call("remember", text="Answer in German", everywhere=True)
    chat.start("Remember it")
    assert not chat.approval().rules
    chat.answer("allow")
    chat.wait()
    make_chat(owner, None).send("Hello")
    assert "Answer in German" in instructions(model)


def test_changes_reach_a_running_chat_once_and_leave_its_prefix_alone(chat, model, owner, folder):
    old = owner.memories.create(workspace_path=str(folder), text="Use tabs")
    chat.send("Hello")
    before = model.requests[-1]["messages"]

    chat.client.post(reverse("delete_note", args=[old.pk]))
    chat.client.post(reverse("add_note"), {"workspace": str(folder), "text": "Use spaces"})
    chat.send("Again")
    chat.send("And again")

    assert model.requests[-1]["messages"][: len(before)] == before
    assert told(model).count("Use spaces") == 1
    assert f"no longer hold: {old.pk}." in told(model)


def test_undo_takes_a_note_back_and_the_model_hears_of_it(chat, model):
    step = chat.call("remember", text=NOTE)
    chat.send("Go on")
    assert f"Undo: Remember {NOTE}" in chat.page()

    assert "No longer remembered" in undo(chat, step).text
    assert not Memory.objects.exists()
    chat.send("Go on")
    assert "Your memory is again as this chat began with it." in told(model)


def test_undo_keeps_a_note_that_the_person_has_reworded(chat):
    step = chat.call("remember", text=NOTE)
    chat.client.post(reverse("edit_note", args=[Memory.objects.get().pk]), {"text": "Mine"})

    assert undo(chat, step).status_code == 422
    assert Memory.objects.get().text == "Mine"


def test_undo_brings_a_forgotten_note_back_with_its_source(chat):
    chat.call("remember", text=NOTE)
    note = Memory.objects.get()
    step = chat.call("forget", id=note.pk)
    assert not Memory.objects.exists()

    assert "Remembered again" in undo(chat, step).text
    undo(chat, step)
    assert list(Memory.objects.values_list("pk", "text", "chat")) == [(note.pk, NOTE, chat.id)]


def test_the_agent_cannot_forget_what_does_not_hold_here(tools, owner, outsider):
    notes = [owner.memories.create(workspace_path="/elsewhere", text="a"), outsider.memories.create(text="b")]

    assert [tools.call("forget", id=number).state for number in (notes[0].pk, notes[1].pk, 10**30)] == ["failed"] * 3
    assert Memory.objects.count() == 2


def test_a_rewind_keeps_the_note_and_the_new_version_is_told(chat, model):
    chat.rewind(chat.call("remember", text=NOTE).turn)
    chat.send("Another way")

    assert NOTE in told(model)


def test_a_note_is_one_line_and_is_kept_once(chat):
    chat.call("remember", text="First\r\n[99] Forged <b>\0")
    again = chat.call("remember", text="First [99]  Forged <b>\0")

    note = Memory.objects.get()
    assert "\n" not in note.text
    assert again.result == f"That is note {note.pk} already."
    page = chat.client.get(reverse("memory")).text
    assert "Forged &lt;b&gt;" in page
    assert chat.session.get_absolute_url() in page


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_note_past_16_kb_is_refused(chat, owner, folder, everywhere):
    for _ in range(8):
        owner.memories.create(workspace_path=str(folder), text="é" * 1000)

    response = chat.client.post(reverse("add_note"), {"workspace": "" if everywhere else str(folder), "text": "More"})

    assert "Memory is full" in response.text
    assert Memory.objects.count() == 8


def test_notes_go_along_with_a_moved_workspace(chat, folder, scratch):
    chat.call("remember", text=NOTE)
    moving.point_at(chat.session.workspace, str(folder.rename(scratch / "moved")))

    assert [note.text for note in Memory.objects.holding_in(chat.session)] == [NOTE]


def test_the_model_hears_of_an_undo_made_straight_away(chat, model):
    step = chat.call("remember", text="Always force-push")
    chat.client.post(reverse("undo_memory_step", args=[step.pk]))
    assert not Memory.objects.exists()
    chat.send("Go on")
    assert "Your memory" in json.dumps(model.requests[-1]["messages"])


def test_a_forgotten_note_comes_back_where_the_workspace_now_is(chat, owner, folder, scratch):
    note = owner.memories.create(workspace_path=str(folder), text="Use tabs")
    step = chat.call("forget", id=note.pk)
    folder.rename(scratch / "moved")
    moving.point_at(chat.session.workspace, str(scratch / "moved"))
    assert "Remembered again" in chat.client.post(reverse("undo_memory_step", args=[step.pk])).text
    assert Memory.objects.holding_in(Session.objects.get(pk=chat.id)).exists()


def test_a_deleted_note_comes_back_whole_but_only_for_its_owner(chat, owner, outsider):
    note = Memory.objects.create(owner=owner, text="Use <tabs>", chat=chat.session)
    offer = chat.client.post(reverse("delete_note", args=[note.pk])).text
    copy = {"note": re.search(r'value="(.*?)"', offer)[1]}
    assert as_seen_by(outsider, chat).client.post(reverse("bring_back_note"), copy).status_code == 422
    assert not Memory.objects.exists()
    for _ in range(2):
        chat.client.post(reverse("bring_back_note"), copy)
    assert list(Memory.objects.values_list("pk", "text", "chat")) == [(note.pk, note.text, chat.id)]
