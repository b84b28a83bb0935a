"""Renders Markdown that only gets longer, without going back over what can no longer change."""

from dataclasses import dataclass

from markdown_it.token import Token

from sessions_app.pages import markdown

TABLE_HEAD_LINES = 2
QUICK_CHARACTERS = 1000


@dataclass(frozen=True)
class Rendering:
    final_html: str = ""
    """The blocks that another has followed, which will not change again."""
    final_blocks: int = 0
    open_html: str = ""
    """All that comes after them."""


class GrowingText:
    """The text is parsed from the start of its last part: a block, an item of a list, or a row of a table."""

    def __init__(self) -> None:
        self._final_html = ""
        self._final_blocks = 0
        self._parsed_characters = 0
        self._earlier_parts = ""
        """When the last part is in a list or a table: the HTML of that block, up to the part."""
        self._table_head: list[str] = []
        """The lines without which a row would not be read as one."""

    def is_quick_to_render(self, text: str) -> bool:
        """Whether little is new, and none of it a block of code, which may need a lexer loaded."""
        if len(text) - self._parsed_characters > QUICK_CHARACTERS:
            return False
        unparsed = text[self._parsed_characters :]
        return "```" not in unparsed and "~~~" not in unparsed

    def render(self, text: str) -> Rendering:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = [*self._table_head, *text[self._parsed_characters :].split("\n")]
        tokens = markdown.parse("\n".join(lines))
        # The last line is unfinished, and may yet turn out to continue the part before it.
        finished_lines = len(lines) - 1
        parts = [index for index in range(len(tokens)) if _starts_part(tokens, index, finished_lines)]
        undrawn = self._first_undrawn(tokens)
        if parts and parts[-1] > undrawn:
            self._settle(tokens, undrawn, parts[-1], lines)
            undrawn = parts[-1]
        last_part = markdown.html_of(tokens[undrawn:], still_growing=True)
        return Rendering(self._final_html, self._final_blocks, self._earlier_parts + last_part)

    def _first_undrawn(self, tokens: list[Token]) -> int:
        """Returns the first token to draw. The parser opens a list or table again, although that has been drawn."""
        if not self._earlier_parts:
            return 0
        return next((index for index in range(len(tokens)) if _is_item_or_row(tokens, index)), 0)

    def _settle(self, tokens: list[Token], undrawn: int, last_part: int, lines: list[str]) -> None:
        """Keeps the HTML of the tokens before the last part, and moves the start of parsing to that part."""
        blocks = [index for index in range(last_part + 1) if _is_block(tokens[index])]
        last_block = blocks[-1]
        if last_block > undrawn:
            self._final_html += self._earlier_parts + markdown.html_of(tokens[undrawn:last_block])
            self._final_blocks += len(blocks) - 1
            self._earlier_parts = ""
            undrawn = last_block
        self._earlier_parts += markdown.html_of(tokens[undrawn:last_part])

        settled_lines = lines[len(self._table_head) : _first_line(tokens[last_part])]
        self._parsed_characters += sum(len(line) + 1 for line in settled_lines)
        self._table_head = []
        if tokens[last_part].type == "tr_open":
            head = _first_line(tokens[last_block])
            self._table_head = lines[head : head + TABLE_HEAD_LINES]


def _starts_part(tokens: list[Token], index: int, finished_lines: int) -> bool:
    is_part = _is_block(tokens[index]) or _is_item_or_row(tokens, index)
    return is_part and _first_line(tokens[index]) < finished_lines


def _is_block(token: Token) -> bool:
    return token.level == 0 and token.map is not None


def _is_item_or_row(tokens: list[Token], index: int) -> bool:
    """Whether the token opens an item or a row of a list or table that is not inside another block."""
    token = tokens[index]
    if token.type == "tr_open":
        return token.level == 2 and tokens[index - 1].type != "thead_open"
    return token.type == "list_item_open" and token.level == 1


def _first_line(token: Token) -> int:
    assert token.map
    return token.map[0]
