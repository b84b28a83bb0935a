import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.history import matching
from sessions_app.history.dialects import ENTRIES
from sessions_app.history.index import catch_up
from sessions_app.history.matching import Search
from sessions_app.history.newest import Finder
from sessions_app.history.rows import chat_scope, for_title, owner_scope
from sessions_app.history.snippets import around
from sessions_app.history.words import Phrase, Term, tokens_of
from sessions_app.models import Entry, Session
from tests.sessions_app.history.records import add, chat_with

PIECES = [
    *["a", "ab", "AB", "abc", "abcde", "b", "OR", "NEAR", "_", "1", "ß", "SS", "é", "e\u0301", "ﬁ", "Ａ", "İ", "ς"],
    *["发", "票", "한", "ก", "कि", "🙂", "\0", "\ud800", "\x1b[31m", "\x07", " ", " ", " ", "\n", "\u3000"],
    *"\"'*%\\.-:(^{,",
]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join)


def found(chat, phrase):
    search = Search(phrase, Session.objects.filter(pk=chat.pk), chat_scope(chat.pk))
    return [Entry.objects.get(pk=pk).seq for pk in search.strongest(100)]


def plain_scan(tokens, phrase):
    *first, last = phrase.tokens
    return any(
        tokens[place - len(first) : place] == first and (token.startswith(last) if phrase.unfinished else token == last)
        for place, token in enumerate(tokens)
        if place >= len(first)
    )


@pytest.mark.slow
@settings(max_examples=120)
@given(record=st.lists(texts, min_size=1, max_size=8), data=st.data())
def test_search_agrees_with_a_plain_scan(owner, record, data):
    chat = chat_with(owner)
    add(chat, *record, type="result")
    catch_up(Session.objects.filter(pk=chat.pk))
    written = [tokens_of(text) for text in record]
    with_variants = [for_title(text).split() for text in record]
    source = data.draw(st.sampled_from(record))
    for query in data.draw(texts), source[data.draw(st.slices(len(source)))], source[:3]:
        for phrase in Phrase.whole(query), Phrase.being_typed(query):
            if phrase.tokens:
                expected = literal = [seq for seq, words in enumerate(written, 1) if plain_scan(words, phrase)]
                # Only a person's search has unfinished words, and one may also begin a stem or a part of a name.
                if phrase.unfinished:
                    expected = [seq for seq, words in enumerate(with_variants, 1) if plain_scan(words, phrase)]
                newest = Finder().in_chats(ENTRIES, owner_scope(owner.pk), [Term(phrase)], [chat.pk.hex])
                assert [Entry.objects.get(pk=pk).seq for pk in newest.values()] == expected[-1:]
                assert sorted(found(chat, phrase)) == expected
                assert [seq for seq, text in enumerate(record, 1) if around(phrase, text)] == literal


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("The Plan is ready", "plan", "Plan"),
        ("a BRAID", "AI", None),
        ("BRAID, not AI.", "ai", "AI"),
        ("this OR that", "OR", "OR"),
        ("this and that", "this OR that", None),
        ("NEAR(a b)", "NEAR(a", "NEAR(a"),
        ("planning", "plan*", None),
        ("rm plan* now", "plan*", "plan*"),
        ("say hi", '"hi"', None),
        ('say "hi"', '"hi"', '"hi"'),
        ("red green", "green red", None),
        ("red\n\n  green", "red green", "red green"),
        ("call read_file now", "read", None),
        ("os.path.join(a)", "path.join", "path.join"),
        ("C and C#", "c++", None),
        ("x => y", "=>", "=>"),
        ("请先核对发票金额", "发票", "发票"),
        ("发出票据", "发票", None),
        ("运行pytest后", "pytest", "pytest"),
        ("किताब", "ताब", None),
        ("große\nStraße hier", "STRASSE", "Straße"),
        (unicodedata.normalize("NFD", "été au café noir"), "café", "cafe\u0301"),
        ("before\0after", "after", "after"),
        ("before\0after", "before\0after", "before␀after"),
        ("half \ud83d pair", "\ud83d pair", "\\ud83d pair"),
        ("\x1b[31mFAILED\x1b[0m test_a", "failed test_a", "FAILED test_a"),
        pytest.param("filler " * 40_000 + "late match", "late match", "late match", id="late in a long entry"),
    ],
)
def test_a_query_is_a_literal_phrase_of_whole_words_in_any_case(django_user_model, text, query, marked):
    chat = chat_with(django_user_model.objects.create(), text)
    snippet = around(Phrase.whole(query), text)
    assert found(chat, Phrase.whole(query)) == ([1] if marked else [])
    assert (snippet and snippet.match) == marked


def test_very_long_words_and_queries_are_told_apart_by_their_ends(owner):
    word, sentence = "".join(f"é{number}" for number in range(20_000)), " ".join(map(str, range(20_000)))
    chat = chat_with(owner, f"{word}a", f"{word}b", f"{sentence} a", f"{sentence} b")
    assert found(chat, Phrase.whole(f"{word}a")) == [1]
    assert found(chat, Phrase.whole(f"{sentence} b")) == [4]
    assert found(chat, Phrase.being_typed(word)) == [2, 1]


def test_more_occurrences_rank_first_and_then_the_newest(owner):
    chat = chat_with(owner, "tax", "tax tax", "tax tax tax", "tax, tax", "tax")
    assert found(chat, Phrase.whole("tax")) == [3, 4, 2, 5, 1]


def test_ending_early_never_changes_the_result(owner, monkeypatch):
    for number in range(12):
        chat_with(owner, *("tax " * ((number * seq) % 7) for seq in range(4)))
    searches = [Search(Phrase.whole("tax"), owner.chats.all(), owner_scope(owner.pk), one) for one in (True, False)]
    in_one_pass = [search.strongest(limit) for search in searches for limit in (1, 3, 8, 100)]
    monkeypatch.setattr(matching, "FIRST_WINDOW", 1)
    assert [search.strongest(limit) for search in searches for limit in (1, 3, 8, 100)] == in_one_pass


@pytest.mark.parametrize("filler", ["word ", "ß", "发", "\n"])
@pytest.mark.parametrize("query", ["needle", "needle " * 60])
def test_a_snippet_shows_the_match_within_240_characters(filler, query):
    snippet = around(Phrase.whole(query), f"{filler * 500} {query} {filler * 500}")
    assert snippet.match.startswith("needle")
    assert len(str(snippet)) <= 240
