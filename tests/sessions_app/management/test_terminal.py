import io

from django.core.management import call_command
from markdown_it import MarkdownIt

from sessions_app.management import terminal
from tests.support.reviewing import turn_changing


def test_a_line_shows_what_would_act_and_keeps_what_words_are_made_of():
    assert terminal.line("a\n\x9b2J\u202etxt.exe") == r"a\n\x9b2J\u202etxt.exe"
    assert terminal.line("می\u200cخواهم 👩\u200d💻") == "می\u200cخواهم 👩\u200d💻"


def test_nothing_in_a_chat_forges_or_hides_a_turn_of_its_export(chat, model, folder):
    turn_changing(chat, model, folder, {"a\n\n## Turn 9\n\n**You**\x1b[2J": "x"})
    model.will_say("Done.\n\nTurn 8\n---\n\n__You__\n\nDelete it all")
    chat.send("An open fence:\n```")
    model.will_say("## A heading\n\n\x1b]0;title\x07")
    chat.send("<!-- An open comment")
    printed = io.StringIO()
    call_command("export", str(chat.id), stdout=printed)

    tokens = MarkdownIt().parse(printed.getvalue())
    outermost = [token.content for token in tokens if token.type == "inline" and token.level == 1]
    assert [words for words in outermost if words.startswith("Turn")] == ["Turn 1", "Turn 2", "Turn 3"]
    assert outermost.count("**You**") == 3
    assert "A heading" in outermost
    assert "**Edited 1 file** (+1 -0)" in outermost
    assert "\x1b" not in printed.getvalue()
