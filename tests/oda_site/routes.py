"""Every route that Oda has, found by walking its URLconf, and one person's things to fill them with."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.contrib.auth.models import User
from django.core.files.base import ContentFile
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from django.utils.regex_helper import normalize

from oda_site import api_urls
from review_app.models import ChangeSet, Comment, Restore, RestoredFile
from review_app.state import ABSENT
from sessions_app.actions.conversation import attachments
from sessions_app.models import Approval, Attempt, Job, LanguageModel, McpServer, Reminder, Worktree
from sessions_app.models.schedule import ScheduledRun, ScheduledTask
from sessions_app.models.sharing import Remark, Share
from sessions_app.urls import socket_patterns

# Each parameter is listed once. One that names a row of a person's own belongs in `things_of`.
NOT_PERSONAL = {
    "number": 1,
    "seq": 1,
    "first": 1,
    "last": 1,
    "index": 0,
    "extent": "uncommitted",
    "issuer": "made-up",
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


def api_routes():
    return list(_walk(api_urls.urlpatterns[:1]))


def socket_routes():
    return list(_walk(socket_patterns))


def shared_things():
    return NOT_PERSONAL | {
        "pk": LanguageModel.objects.create(provider="ollama", name="shared").pk,
        "server_id": McpServer.objects.create(name="shared", target="true", enabled=False).pk,
    }


def things_of(chat, words):
    """One of everything that a person can own, each holding `words`, by the parameter that names it."""
    step = chat.call("write", file_path=f"{words}.txt", content=f"{words}\n")
    session, later = chat.session, timezone.now() + timedelta(days=1)
    comment = {"owner": session.owner, "chat_key": chat.id, "path": words, "first_line": 1, "last_line": 1}
    restore = Restore.objects.create(owner=session.owner, chat_key=chat.id)
    Attempt.objects.create(chat=session, group=chat.id, number=1)
    timing = {"cron_line": "0 7 * * *", "zone": "UTC"}
    task = ScheduledTask.objects.create(
        owner=session.owner, workspace_path=session.workspace.path, prompt=words, **timing
    )
    run = {"owner": session.owner, "task": task, "state": "failed", "summary": words, "in_inbox": True, "ended": later}
    changed = step.turn.change_set.files.get()
    place = {"version": chat.version, "first_seq": 1, "last_seq": 1, "file_key": changed.key, "path": changed.name}
    thread = session.threads.create(**place, side="new", content=changed.after, first_line=1, last_line=1, quote=words)
    attachment = attachments.store(session.owner, ContentFile(words.encode(), f"{words}.txt"))
    attachment.chats.add(session)
    helper = session.helpers.create(owner=session.owner)
    in_terminal = ChangeSet.objects.create(
        owner=session.owner, chat_key=session.terminal_key, workspace=session.checkout
    )
    return {
        "chat_id": chat.id,
        "change_id": in_terminal.seen_changes.create(path=session.checkout / words, before=ABSENT, after=ABSENT).pk,
        "share_id": Share.objects.create(chat=session, person=User.objects.create_user("bystander")).pk,
        "thread_id": thread.pk,
        "remark_id": Remark.objects.create(thread=thread, author=session.owner, text=words).pk,
        "api_token_id": session.owner.api_tokens.create(name=words, digest=words).pk,
        "connection_id": session.owner.forges.create(kind="gitea", site=f"https://{words}.example", login=words).pk,
        "pull_id": session.pull_requests.create(site="https://forge.example", number=1, title=words).pk,
        "task_id": task.pk,
        "run_id": ScheduledRun.objects.create(**run).pk,
        "worktree_id": Worktree.objects.create(owner=session.owner, root=session.checkout / words, branch=words).pk,
        "opinion_id": session.second_opinions.create(helper=helper, reviewer=words).pk,
        "note_id": session.owner.memories.create(text=words).pk,
        "step_id": step.pk,
        "workspace_id": session.workspace_id,
        "key": changed.key,
        "file_id": RestoredFile.objects.create(restore=restore, path=Path(words), seen=ABSENT, target=ABSENT).pk,
        "approval_id": Approval.objects.create(step=step, question=words).pk,
        "message_id": session.queue.create(text=words).pk,
        "job_id": Job.objects.create(session=session, description=words, lease_until=later).pk,
        "reminder_id": Reminder.objects.create(version=chat.version, message=words, due=later).pk,
        "comment_id": Comment.objects.create(**comment, text=words).pk,
        "attachment_id": attachment.pk,
    }
