import uuid

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from review_app.models import ChangeSet
from review_app.recording import retention
from tests.support.git import git
from tests.support.reviewing import Reviewed, commit, numbered, turn_changing, turn_editing

RETIRED = "The contents of this turn’s changes are no longer available"


def texts(html, selector):
    return [" ".join(found.get_text(" ").split()) for found in BeautifulSoup(html, "html.parser").select(selector)]


def test_card_lists_each_file_with_its_counts_or_why_it_has_none(chat, model, folder, settings):
    settings.ODA_COMPARE_BYTES = 100
    turn_changing(chat, model, folder, {"README.md": None, "a/b.py": "1\n2\n", "big": "x" * 101, "logo": b"\0"})
    assert texts(chat.page(), ".changes-head") == ["Edited 4 files +2 -1 Preview in sidebar"]
    rows = ["README.md deleted +0 -1", "a/ b.py created +2 -0", "big created too large", "logo created binary"]
    assert texts(chat.page(), ".changes-row") == rows
    assert not texts(chat.page(), ".changes-fold")


def test_delivered_files_show_although_nothing_changed(chat):
    chat.call("present", files=[{"path": "README.md", "description": "The <b>summary</b>"}])
    assert texts(chat.page(), ".changes") == ["Delivered 1 file README.md The <b>summary</b>"]


def test_long_card_has_true_totals_and_loads_its_rest_when_asked(chat, model, folder, settings):
    settings.ODA_CARD_FILES = 25
    turn = turn_changing(chat, model, folder, {f"f{number:02}": "x\n" for number in range(30)})
    page = chat.page()
    assert texts(page, ".changes-head") == ["Edited 30 files +30 -0 Preview in sidebar"]
    rest = chat.client.get(BeautifulSoup(page, "html.parser").select_one("[data-rest]")["data-rest"]).text
    assert texts(page + rest, ".file-path") == [f"f{number:02}" for number in range(25)]
    assert "5 more files" in chat.get("review", 1, turn.seq)
    assert texts(chat.get("review_tree", 1, turn.seq, turn.seq, filter="F29"), ".tree-name") == ["f29"]


def test_more_cards_cost_no_more_queries(chat, model, folder):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            chat.page()
        return len(captured)

    turn_changing(chat, model, folder, {"a": "1"})
    with_one = queries()
    turn_changing(chat, model, folder, {"b": "1", "c": "1"})
    assert queries() == with_one


@pytest.mark.parametrize(("keep", "cards"), [("cards", 1), ("none", 0)])
def test_reduced_modes_after_a_restart(chat, model, folder, settings, keep, cards):
    turn = turn_changing(chat, model, folder, {"a": "1"})
    settings.ODA_KEEP_CHANGES = keep
    retention.start_of_run()
    assert len(texts(chat.page(), ".changes")) == cards
    review = chat.get("review", 1, turn.seq)
    assert (RETIRED if cards else "No changed files are recorded for turn 1") in review
    assert "Revert file" not in review


def test_tree_nests_folders_and_joins_those_with_one_child(chat, model, folder):
    turn = turn_changing(chat, model, folder, dict.fromkeys(["a/b/c/1", "a/b/d/2", "a/b/e", "z"], "x"))
    assert texts(chat.get("review", 1, turn.seq), ".tree summary, .tree-name") == [
        "a/b/",
        "c/",
        "1",
        "d/",
        "2",
        "e",
        "z",
    ]


def test_range_runs_from_before_its_first_turn_to_after_the_last(chat, model, folder):
    first = turn_changing(chat, model, folder, {"a": "one\n", "brief": "x"})
    second = turn_changing(chat, model, folder, {"a": "two\n", "brief": None})
    turn_changing(chat, model, folder, {"a": "three\n"})
    everything = chat.get("review", 1, second.seq, since=first.seq)
    assert "Review · turns 1–3" in everything
    assert texts(everything, "[data-file] option, del, ins") == ["a +1 -0", "three"]
    assert texts(chat.get("review", 1, first.seq, since=second.seq), "del, ins") == ["one", "three"]


def test_range_says_which_of_its_turns_was_not_recorded(chat, model, folder):
    first, second = (turn_changing(chat, model, folder, {name: "x"}) for name in "ab")
    ChangeSet.objects.filter(pk=first.change_set_id).update(problem="It took too long.")
    assert "Turn 1: It took too long." in chat.get("review", 1, second.seq, since=first.seq)
    assert chat.get("patch", 1, first.seq, second.seq).startswith('# "Turn 1: It took too long."\n')


def test_long_comparison_comes_in_two_parts_and_stops_at_the_limit(chat, model, folder, settings):
    settings.ODA_REVIEW_LINES = 400
    file = Reviewed(chat, "a.py", turn_changing(chat, model, folder, {"a.py": numbered(450)}))
    first = file.get("comparison")
    assert texts(first, "li") == ["Created in this turn", "Showing the first 400 lines"]
    assert first.count("<ins") == 300
    assert file.get("comparison", part="rest", fingerprint=file.diff.fingerprint).count("<ins") == 400
    stale = chat.client.get(chat.url("comparison", *file.route), {"part": "rest", "fingerprint": "other"})
    assert "has changed since it was opened" in stale.text


def test_patch_applies_and_names_what_it_leaves_out(chat, model, folder, settings):
    settings.ODA_COMPARE_BYTES = 100
    turn = turn_changing(chat, model, folder, {"README.md": "new\n", "big\ndiff --git a/x b/x": "x" * 101})
    response = chat.client.get(chat.url("patch", 1, turn.seq, turn.seq))
    assert response["Content-Disposition"] == 'attachment; filename="oda-turn-1.patch"'
    assert response.text.startswith('# "Left out big\\ndiff --git a/x b/x: too large"\n')
    git(folder, "apply", "-R", stdin=response.content)
    assert (folder / "README.md").read_text() == "# Sample\n"


def test_restore_preview_runs_from_the_disk_to_what_would_return(chat, model, folder):
    commit(folder, {"a": "old\n"})
    turn = turn_editing(chat, model, "a", ("old", "new"))
    dialog = BeautifulSoup(chat.post("rewind", 1, turn.seq).text, "html.parser")
    preview = chat.get("restore_preview", 1, turn.seq, key=dialog.select_one("[name=file]")["value"])
    assert (texts(preview, "del"), texts(preview, "ins")) == (["new"], ["old"])


def test_a_tab_opened_directly_gives_its_chat(chat, client):
    client.cookies = chat.client.cookies
    step = chat.call("read", file_path="README.md")
    for address in (
        chat.url("review", 1, step.turn.seq),
        chat.url("activity", 1),
        reverse("step_inspect", args=[step.pk]),
    ):
        assert chat.client.get(address)["Oda-Tab"]
        direct = client.get(address, headers={"Host": "localhost"})
        assert direct.url == f"{chat.url('version', 1)}?tab={address}"


def test_outsider_finds_nothing(chat, model, folder, outsider, make_chat):
    file = Reviewed(chat, "a", turn := turn_changing(chat, model, folder, {"a": "1"}))
    stranger = make_chat(outsider, None).client
    reads = [chat.url(name, *file.route) for name in ("comparison", "review_file", "review_notes")]
    reads += [chat.url(name, *file.route[:3]) for name in ("review_tree", "patch")]
    reads += [chat.url(name, 1, turn.seq) for name in ("review", "rest_of_card", "restore_preview")]
    reads += [chat.url(name) + "?path=a" for name in ("file_preview", "file_lines", "file_content", "file_page")]
    writes = [chat.url("revert", *file.route), chat.url("add_comment", *file.route), chat.url("open_on_desktop")]
    statuses = {stranger.get(url).status_code for url in reads} | {stranger.post(url).status_code for url in writes}
    assert statuses == {404}


def write_and_answer(model, name, answer):
    model.will_call("write", file_path=name, content=f"{answer}\n")
    model.will_say(answer)


def test_retry_is_compared_from_the_fork_and_said_to_start_from_other_files(chat, model):
    chat.send("Shared")
    write_and_answer(model, "one.txt", "First try")
    chat.send("Try it")
    write_and_answer(model, "two.txt", "Second try")
    chat.post("retry", 1, token=uuid.uuid4())
    chat.wait()
    page = chat.get("compare_versions", 2, **{"with": 1})
    assert texts(page, ".version-side") == [
        "Version 1 original Use this version's files Try it First try Edited 1 file one.txt created +1 -0",
        "Version 2 retry · on screen Use this version's files Try it Second try Edited 1 file two.txt created +1 -0",
    ]
    assert "They part after turn 1." in page
    assert texts(page, ".comparison-notices")[0].endswith("different points: one.txt.")


def test_edit_with_a_restore_starts_from_the_same_files(chat, model):
    write_and_answer(model, "one.txt", "First try")
    turn = chat.send("Try it")
    key = BeautifulSoup(chat.post("edit", 1, turn.seq, text="Again").text, "html.parser").select_one("[name=file]")
    write_and_answer(model, "two.txt", "Second try")
    chat.post("edit", 1, turn.seq, text="Again", confirmed="", file=key["value"])
    chat.wait()
    page = chat.get("compare_versions", 1, **{"with": 2})
    assert texts(page, ".version-side .file-path") == ["one.txt", "two.txt"]
    assert "different files" not in page


def test_version_with_nothing_sent_can_be_compared(chat):
    chat.post("rewind", 1, chat.send("Hello").seq)
    assert "Nothing sent yet." in chat.get("compare_versions", 2, **{"with": 1})
