import pytest

from review_app.diffs import patch
from review_app.errors import Refusal
from review_app.recording import retention
from tests.review_app.chat import Chat, access_to
from tests.support.git import git


def test_patch_starts_at_the_repositorys_root_and_names_what_it_leaves_out(owner, folder, scratch, settings):
    settings.ODA_CARD_FILES, settings.ODA_COMPARE_BYTES = 1, 100
    (folder / "sub").mkdir()
    chat = Chat(owner.pk, access_to(folder / "sub", writable=None))
    chat.turn_writing({"a": b"a\n", "b": b"b\n", "big": b"x" * 101, "../../outside": b"x"})
    built = patch.build(chat.turns)
    assert git(folder, "apply", "--numstat", stdin=built.data) == "1\t0\tsub/a\n1\t0\tsub/b\n"
    assert built.left_out == [(str(scratch / "outside"), "outside the repository"), ("big", "too large")]


def test_retired_content_is_refused(chat):
    retention.retire([chat.turn_writing({"a": b"a\n"})])
    with pytest.raises(Refusal, match=r"^The contents of this turn’s changes are no longer available$"):
        patch.build(chat.turns)
