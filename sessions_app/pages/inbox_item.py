from dataclasses import dataclass
from datetime import datetime

from sessions_app.models.schedule import ScheduledRun


@dataclass(frozen=True)
class InboxItem:
    """A row of the Inbox."""

    key: str
    """Its own among all items, and fit for an element's id."""
    title: str
    url: str
    label: str
    """What it is, in a word or two."""
    detail: str
    since: datetime
    is_urgent: bool = False
    run: ScheduledRun | None = None
    """Gives the item a run's buttons."""
    review_url: str = ""
