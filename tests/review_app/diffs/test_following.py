from review_app.diffs.following import Stretch, follow
from review_app.state import State
from review_app.storage import store


def test_lines_are_followed_through_what_changes_around_and_in_them(owner):
    def kept(letters):
        content = "".join(f"{letter}\n" for letter in letters).encode()
        state = State.of(content, 0o100644)
        store.keep(owner.pk, {state.digest: content})
        return state

    source = kept("abcde")
    in_place_of_c = {
        "xyabcde": "c",
        "abxcyde": "c",
        "cde": "c",
        "abXde": "X",
        "aXYZe": "Y",
        "aXe": "X",
        "abde": "",
        "": "",
    }
    with store.holding():
        for letters, expected in in_place_of_c.items():
            start, end = follow(owner.pk, source, Stretch(2, 3), kept(letters)).stretch
            assert letters[start:end] == expected, letters
    assert follow(owner.pk, source, Stretch(2, 3), State.of(b"never kept", 0o100644)) is None
