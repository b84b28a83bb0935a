"""The chore that keeps open pull requests up to date."""

import logging

from review_app.errors import Refusal
from sessions_app import runtime
from sessions_app.actions.forges import fix_push, fixing, following
from sessions_app.executors import in_thread
from sessions_app.models import PullRequest

logger = logging.getLogger(__name__)


def poll_due() -> None:
    """Reads them one at a time, as forges ask. Each can change what is due, as when its forge is found to be down."""
    done: set[int] = set()
    while pull := following.due().exclude(pk__in=done).first():
        done.add(pull.pk)
        if following.claim(pull):
            _poll(pull)


def _poll(pull: PullRequest) -> None:
    try:
        following.refresh(pull)
        if turn := fixing.go_on(pull):
            # A commit's hooks may take minutes.
            runtime.spawn(in_thread, fix_push.commit_and_push, pull, turn)
    except Refusal as refusal:
        logger.info("could not follow %s: %s", pull.url, refusal)
    except Exception:
        logger.exception("could not follow %s", pull.url)
        PullRequest.objects.filter(pk=pull.pk).update(problem="Oda failed to read it. Its log has the details.")
