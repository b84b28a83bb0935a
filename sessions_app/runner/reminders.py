"""Cancelling a reminder. The step that set it then says so."""

from django.db.models import F

from review_app.errors import Code
from sessions_app.models import Reminder, Step
from sessions_app.tools.workflow import remind

CANCELLED = "The reminder was cancelled before it was due."


def cancel(reminder: Reminder) -> bool:
    """Returns False if it has been delivered or cancelled meanwhile."""
    if not Reminder.objects.filter(pk=reminder.pk).delete()[0]:
        return False
    steps = Step.objects.filter(turn__version=reminder.version_id, tool=remind.TOOL.name)
    due_then = steps.filter(result__startswith=remind.confirmation(reminder.due))
    own = [step.pk for step in due_then if remind.Arguments.model_validate(step.arguments).message == reminder.message]
    # The record keeps what the model was told. A new revision makes an open row load its body again.
    steps.filter(pk__in=own[:1]).update(result=CANCELLED, refusal=Code.CANCELLED, revision=F("revision") + 1)
    return True
