from review_app.diffs import drift
from review_app.models import ChangeSet, Restore


def differing(chat, on_path, restores=()):
    own = ChangeSet.objects.filter(pk__in=[turn.pk for turn in on_path])
    restores = Restore.objects.filter(pk__in=[done.pk for done in restores])
    records = drift.VersionRecords(ChangeSet.objects.all(), Restore.objects.all(), own, restores)
    return sorted(path.name for path in drift.differing(records, chat.access))


def test_files_are_compared_with_where_this_version_left_them(chat, folder):
    first = chat.turn_writing({"a": b"1", "b": b"1"})
    second = chat.turn_writing({"a": b"2", "c": b"2"})
    assert differing(chat, [first, second]) == []
    assert differing(chat, [first]) == ["a", "c"]
    done = chat.rewind(1)
    assert differing(chat, [first], [done]) == []
    assert differing(chat, [first, second]) == ["a", "c"]
    assert differing(chat, [first, second], [done]) == []
    (folder / "b").write_text("mine")
    assert differing(chat, [first], [done]) == ["b"]


def test_queries_do_not_grow_with_the_chat(chat, django_assert_max_num_queries):
    for number in range(8):
        chat.turn_writing({f"{number}.txt": b"x"})
    with django_assert_max_num_queries(11):
        assert differing(chat, chat.turns[:6]) == ["6.txt", "7.txt"]
