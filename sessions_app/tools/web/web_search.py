from django.conf import settings
from pydantic import BaseModel, Field, ValidationError

from review_app.errors import Refusal
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.web import public_web
from sessions_app.tools.web.web_card import Link, WebCard

HITS = 10


class Arguments(BaseModel):
    query: str = Field(min_length=1, max_length=2000)


class Hit(BaseModel):
    url: str
    title: str | None = None
    content: str | None = None

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.title, self.url, self.content])).strip()


class Answer(BaseModel):
    results: list[Hit]


async def run(context: TurnContext, arguments: Arguments) -> Result:
    found = await _search(arguments.query)
    hits = found[:HITS]
    text = "\n\n".join(map(str, hits))
    note = ""
    if len(found) > HITS:
        note = f"Showing the first {HITS} of {len(found)} results."
    request = Link(label=f"Search for “{arguments.query}”", status=200)
    card = WebCard([request], [Link(hit.url, hit.title) for hit in hits], note)
    return Result(text or "No results found.", card)


async def _search(query: str) -> list[Hit]:
    # The administrator chose this address, so it may be private; it may also hold a password, so nobody is shown it.
    url = f"{settings.ODA_SEARXNG_URL.rstrip('/').removesuffix('/search')}/search"
    async with public_web.explained("the search service"):
        from sessions_app import http_client

        async with (
            http_client.client_for(url, headers=public_web.HEADERS, timeout=None) as client,
            client.stream("GET", url, params={"q": query, "format": "json"}) as response,
        ):
            body, _ = await public_web.read_body(response)
    try:
        return Answer.model_validate_json(body).results
    except ValidationError:
        raise Refusal(
            f"The search service answered HTTP {response.status_code} without results in JSON. "
            "Check ODA_SEARXNG_URL, and that its settings allow the json format."
        ) from None


TOOL = Tool(
    name="web_search",
    description="Search the web. Gives titles, addresses and snippets; read a page with web_fetch.",
    arguments=Arguments,
    run=run,
    verb="Search the web",
    icon="globe",
    target="query",
    template="cards/web.html",
    card=WebCard,
    read_only=True,
    needs_auto_review=True,
    offered=lambda chat, account: account.has_network and bool(settings.ODA_SEARXNG_URL),
)
