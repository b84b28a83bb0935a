import webbrowser
from typing import Any

from review_app.errors import Refusal
from review_app.waiting import wait_until
from sessions_app.management import page_server
from sessions_app.management.base import OdaCommand, WrongCall, find_chat, find_user
from sessions_app.management.new_chats import latest_chats
from sessions_app.models import Session

START_SECONDS = 30


class Command(OdaCommand):
    def handle(self, *args: Any, chat: str | None, no_browser: bool, **options: Any) -> None:
        found = _latest() if chat is None else find_chat(chat)
        server = page_server.running() or self._start_server()
        # The link would sign this browser in as whoever owns the chat.
        link = server.link_to(found, signs_in=found.owner.is_superuser)
        self.say(f"Open {link}")
        if not no_browser:
            webbrowser.open(link)

    def _start_server(self) -> page_server.Server:
        with self.working("Starting Oda's server"):
            server = page_server.start()
            if not wait_until(page_server.running, START_SECONDS):
                raise Refusal(f"Oda's server has not started. The cause is in {page_server.log_file()}")
        self.note(server.how_to_end)
        return server


def _latest() -> Session:
    owner = find_user(None)
    chat = latest_chats(owner, ".").first() or latest_chats(owner).first()
    if chat is None:
        raise WrongCall("There are no chats yet. Start one in the browser with: oda serve .")
    return chat
