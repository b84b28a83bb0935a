"""Links to a heading of the same Markdown text, as in `[Set-up](#set-up)`.

Rendered Markdown is cached, and one text can be on a page twice. So it only marks headings and links to them, and
`linked` gives each showing ids of its own.
"""

import re
import secrets
from collections import Counter
from html import unescape
from urllib.parse import unquote

HEADING = re.compile(r'(?<=<h\d )data-heading="([^"]*)">')
LINK = re.compile(r'<a data-to-heading="([^"]*)">')


def linked(html: str, opened_at: str = "") -> str:
    """Connects the marked links with their headings. A preview scrolls to the heading that `opened_at` names."""
    if not opened_at and not LINK.search(html):
        return html
    prefix = f"heading-{secrets.token_hex(4)}"
    repeats: Counter[str] = Counter()
    # An id is only a number, since a secret in a slug would get past the mask for reviewers.
    ids: dict[str, str] = {}

    def with_id(heading: re.Match[str]) -> str:
        slug = _slug(heading[1])
        name = f"{slug}-{repeats[slug]}" if repeats[slug] else slug
        repeats[slug] += 1
        ids[name] = f"{prefix}-{heading.start()}"
        here = ' class="here"' if opened_at and name == _slug(opened_at) else ""
        return f'id="{ids[name]}"{here}>'

    def with_address(link: re.Match[str]) -> str:
        target = ids.get(_slug(link[1]))
        return f'<a href="#{target}">' if target else link[0]

    return LINK.sub(with_address, HEADING.sub(with_id, html))


def _slug(escaped_title: str) -> str:
    """Returns the name by which a link refers to a heading, as on GitHub."""
    return re.sub(r"[^\w -]", "", unquote(unescape(escaped_title)).lower()).replace(" ", "-")
