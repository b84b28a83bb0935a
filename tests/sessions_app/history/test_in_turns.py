"""The lookups as a model uses them, on records that real turns wrote."""

from django.urls import reverse

from sessions_app.history import people


def test_earlier_work_is_found_read_and_traced_from_another_chat(chat, make_chat, model, owner, folder):
    earlier = make_chat(owner, folder)
    earlier.call("write", file_path="notes.txt", content="Steps:\n请先核对发票金额")
    target = {"session_id": str(earlier.id)}

    search = chat.call("session_search", query="发票")
    call = earlier.session.entries.get(seq=search.card["hits"][0]["entry"]["seq"])
    assert call.type == "call"
    assert f'href="{call.get_absolute_url()}"' in chat.step_body(search)
    assert "<mark>发票</mark>" in chat.step_body(search)
    assert chat.client.get(call.get_absolute_url(), follow=True).status_code == 200
    assert chat.client.get(reverse("step_copy", args=[search.pk])).text == search.result

    read = chat.call("session_event_read", seq=call.seq, before=1, after=1, **target)
    assert "Steps:\n请先核对发票金额" in read.result
    assert "Steps:\n请先核对发票金额" in chat.step_body(read)

    result = earlier.session.entries.get(type="result")
    trace = chat.call("session_event_trace", seq=call.seq, **target)
    assert f"Cited by: {result.seq}" in trace.result
    assert f'href="{result.get_absolute_url()}"' in chat.step_body(trace)


def test_a_search_of_the_asking_chat_never_finds_its_own_call(chat):
    assert chat.call("session_event_search", query="zebra").result == "No prior event matches found."


def test_a_search_from_inside_a_code_step_stops_before_that_step(chat):
    chat.send("a zebra")
    step = chat.call("run_code", code='print(await session_event_search(query="zebra"))', description="Look")
    assert [hit["entry"]["type"] for hit in step.children.get().card["hits"]] == ["message"]


def test_a_refusal_fails_the_step_in_its_exact_words(chat):
    step = chat.call("session_trace", session_id="nothing")
    assert (step.state, step.result) == ("failed", "Error: session was not found")
    assert "session was not found" in chat.step_body(step)


def test_a_message_with_nul_is_saved_and_found(chat, owner):
    chat.send("left\0right")
    assert [hit.chat for hit in people.search(owner, "left\0right")] == [chat.session]
