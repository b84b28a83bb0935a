"""Every route that Oda has, found by walking its URLconf, and one person's things to fill them with."""

from dataclasses import dataclass
from datetime import timedelta

from django.core.files.base import ContentFile
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from django.utils.regex_helper import normalize

from review_app.models import Comment
from sessions_app.actions import attachments
from sessions_app.models import Approval, Job, LanguageModel, Reminder
from sessions_app.urls import socket_patterns

# Each parameter is listed once. One that names a row of a person's own belongs in `things_of`.
NOT_PERSONAL = {
    "number": 1,
    "seq": 1,
    "first": 1,
    "last": 1,
    "kind": "models",
    "user_id": 1,
    "uidb64": "MQ",
    "token": "made-up",
    "app_label": "auth",
    "object_id": 1,
    "content_type_id": 1,
    "url": "anything/",
}


@dataclass(frozen=True)
class Route:
    template: str
    parameters: tuple

    def address(self, values):
        unknown = set(self.parameters) - values.keys()
        assert not unknown, f"Say what {unknown} of {self.template} stands for, in {__file__}"
        return self.template % values


def _walk(patterns, template="/", parameters=()):
    for pattern in patterns:
        for part, names in normalize(pattern.pattern.regex.pattern):
            if isinstance(pattern, URLResolver):
                yield from _walk(pattern.url_patterns, template + part, (*parameters, *names))
            else:
                yield Route(template + part, (*parameters, *names))


def page_routes():
    return list(_walk(get_resolver().url_patterns))


def socket_routes():
    return list(_walk(socket_patterns))


def shared_things():
    return NOT_PERSONAL | {"pk": LanguageModel.objects.create(provider="ollama", name="shared").pk}


def things_of(chat, words):
    """One of everything that a person can own, each holding `words`, by the parameter that names it."""
    step = chat.call("write", file_path=f"{words}.txt", content=f"{words}\n")
    session, later = chat.session, timezone.now() + timedelta(days=1)
    comment = {"owner": session.owner, "chat_key": chat.id, "path": words, "first_line": 1, "last_line": 1}
    return {
        "chat_id": chat.id,
        "step_id": step.pk,
        "workspace_id": session.workspace_id,
        "key": step.turn.change_set.files.get().key,
        "approval_id": Approval.objects.create(step=step, question=words).pk,
        "message_id": session.queue.create(text=words).pk,
        "job_id": Job.objects.create(session=session, description=words, lease_until=later).pk,
        "reminder_id": Reminder.objects.create(version=chat.version, message=words, due=later).pk,
        "comment_id": Comment.objects.create(**comment, text=words).pk,
        "attachment_id": attachments.store(session.owner, ContentFile(words.encode(), f"{words}.txt")).pk,
    }
