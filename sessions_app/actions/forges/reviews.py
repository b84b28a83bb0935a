"""What the owner does with a pull request's threads and failed checks: give them to the agent, or reply."""

from contextlib import suppress
from dataclasses import dataclass

from review_app.errors import Refusal
from review_app.fields import storable
from review_app.state import digest
from sessions_app import record
from sessions_app.actions.conversation import comments
from sessions_app.actions.forges import connections, following
from sessions_app.models import PullRequest, Session
from sessions_app.models.forge import Check, ForgeThread
from sessions_app.models.payloads import SentComment


@dataclass(frozen=True)
class Excerpt:
    """A thread or a failed check, as the agent would get it."""

    origin: str
    text: str
    request: str
    """What the owner asks by sending it."""

    @property
    def key(self) -> str:
        """It changes with the text, so that no later reply slips in with what the owner picked."""
        return digest(f"{self.origin} {self.text}".encode())[:32]

    def as_comment(self, chat: Session) -> SentComment:
        comment = comments.from_stranger(chat, self.origin, self.text)
        comment["text"] = self.request
        return comment


def of_thread(pull: PullRequest, thread: ForgeThread) -> Excerpt:
    parts = [f"{post['author']}: {post['text']}" for post in thread["posts"]]
    if thread["path"]:
        parts.insert(0, "\n".join([f"On {place_of(thread)}:", *own_lines(thread)]))
    text = storable("\n\n".join(parts)).strip("\n")
    return Excerpt(f"Comments in pull request #{pull.number}", text, "Deal with these comments.")


def of_check(pull: PullRequest, check: Check) -> Excerpt:
    text = storable("\n".join(filter(None, [check["name"], check["summary"], check["log"]]))).strip("\n")
    return Excerpt(f"A failed check of pull request #{pull.number}", text or "(no name)", "Fix this failure.")


def place_of(thread: ForgeThread) -> str:
    last = thread["last_line"]
    if not last:
        return thread["path"]
    lines = f"lines {last - thread['line_count'] + 1}–{last}" if thread["line_count"] > 1 else f"line {last}"
    return f"{thread['path']}, {'old ' if thread['side'] == 'old' else ''}{lines}"


def own_lines(thread: ForgeThread) -> list[str]:
    return thread["lines"][len(thread["lines"]) - thread["line_count"] :]


def pick(pull: PullRequest, key: str) -> None:
    """Puts a thread or a failed check into the message box."""
    offered = [of_thread(pull, thread) for thread in pull.threads]
    offered += [of_check(pull, check) for check in pull.failed_checks]
    excerpt = next((each for each in offered if each.key == key), None)
    if excerpt is None:
        raise Refusal("That has changed on the forge. Read it again.")
    comment = excerpt.as_comment(pull.chat)
    with record.locked(pull.chat):
        comments.add_quoting(pull.chat, comment)


def reply(pull: PullRequest, thread_id: str, text: str) -> None:
    """Posts the owner's words on the forge, under their name."""
    text = storable(comments.checked_text(text))
    thread = next((each for each in pull.threads if each["id"] == thread_id), None)
    if thread is None:
        raise Refusal("This thread has been deleted on the forge, so your reply was not sent.")
    with connections.using(following.connection_of(pull)) as forge:
        forge.reply(pull.project, pull.number, thread, text)
    # The reply is there, so a failure now must not make the person send it again.
    with suppress(Refusal):
        following.refresh(pull)
