"""Markdown from a model or a file, as HTML in which nothing loads and nothing runs."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

LINKABLE = ("http://", "https://", "mailto:")
COLOURED_CHARACTERS = 20_000


def _fence(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    code, language = tokens[index].content, next(iter(tokens[index].info.split()), "")
    # A block that is still growing is drawn again for each token, so it gets its colours once it is whole.
    growing = env.get("streaming") and index == len(tokens) - 1
    return format_html(
        '<div class="code"><div class="code-bar"><span>{}</span><button type="button" class="copy" data-copy-code>'
        '<span>Copy</span></button></div><pre class="highlight" tabindex="0"><code>{}</code></pre></div>\n',
        language,
        code if growing or len(code) > COLOURED_CHARACTERS else _coloured(code, language),
    )


def _coloured(code: str, language: str) -> str:
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return mark_safe(highlight(code, get_lexer_by_name(language, stripnl=False), HtmlFormatter(nowrap=True)))
    except ClassNotFound:
        return code


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    return escape(f"![{tokens[index].content}]({tokens[index].attrs['src']})")


def _link(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    address = str(tokens[index].attrs["href"])
    if not address.lower().startswith(LINKABLE):
        return format_html('<a title="{}">', address)
    return format_html('<a href="{}" target="_blank" rel="noopener noreferrer">', address)


def _cell(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    # The page's content security policy allows no style attributes.
    alignment = str(tokens[index].attrs.get("style", "")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="align-{alignment or "left"}">'


_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
for _name, _rule in {"fence": _fence, "image": _image, "link_open": _link, "th_open": _cell, "td_open": _cell}.items():
    _parser.add_render_rule(_name, _rule)


@lru_cache(maxsize=128)
def render(text: str) -> SafeString:
    return SafeString(_parser.render(text))


class Growing:
    """Renders a text that only gets longer. A block that another has followed is final, and is not rendered again."""

    def __init__(self) -> None:
        self._final_lines = 0
        self._final_blocks = 0

    def update(self, text: str) -> tuple[int, str]:
        """How many blocks stay as they were, and the HTML of all after them."""
        kept, env = self._final_blocks, {"streaming": True}
        lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[self._final_lines :]
        tokens = _parser.parse("\n".join(lines), env)
        # The last line is unfinished, and may yet turn out to continue the block before it.
        starts = [token.map[0] for token in tokens if token.level == 0 and token.map and token.map[0] < len(lines) - 1]
        if len(starts) > 1:
            self._final_lines += starts[-1]
            self._final_blocks += len(starts) - 1
        return kept, _parser.renderer.render(tokens, _parser.options, env)
