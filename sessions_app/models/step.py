from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session, Version
from sessions_app.models.entry import Entry
from sessions_app.models.turn import Turn


class Step(models.Model):
    """The row that a person sees for one action, or for one stretch of reasoning."""

    THINK = "(think)"

    class State(models.TextChoices):
        RUNNING = "running"
        SETTLED = "settled"
        FAILED = "failed"
        STOPPED = "stopped"
        REJECTED = "rejected"
        UNKNOWN = "unknown"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="steps", db_index=False)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    after_seq = models.PositiveIntegerField(help_text="The shown entry that it follows on the page.")
    call_seq = models.PositiveIntegerField(null=True, blank=True, help_text="Its call's entry; nested steps have none.")
    call_id = FreeText(blank=True)
    tool = FreeText()
    arguments = JSONText(default=dict, help_text="An object, or the raw text of a request that was not one.")
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    result = FreeText(blank=True, help_text="What the model was told; while it runs, its output so far.")
    card = JSONText(default=dict, help_text="What its tool's card template draws.")
    note = FreeText(blank=True, help_text="Why it was rejected.")
    stored_result = models.FileField(blank=True, help_text="The whole of a result that was too large to keep here.")
    helper = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="+")
    revision = models.PositiveIntegerField(default=0, help_text="The turn's revision when this row last changed.")
    started = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["turn", "revision"])]

    def __str__(self) -> str:
        return self.tool

    @classmethod
    def for_call(cls, turn: Turn, call: Entry, after_seq: int) -> "Step":
        tool, arguments = call.data["tool"], call.data["arguments"]
        return cls(
            turn=turn, after_seq=after_seq, call_seq=call.seq, call_id=call.data["id"], tool=tool, arguments=arguments
        )

    @property
    def running(self) -> bool:
        return self.state == self.State.RUNNING


class Approval(models.Model):
    class Answer(models.TextChoices):
        ALLOW = "allow"
        REJECT = "reject"
        CANCEL = "cancel"

    step = models.ForeignKey(Step, models.CASCADE, related_name="approvals")
    question = FreeText(help_text='In plain words, such as "write outside the workspace".')
    answer = models.CharField(max_length=10, choices=Answer, blank=True, db_index=True)
    instructions = FreeText(blank=True)


class Read(models.Model):
    """The memory that a version has seen a file, and of what the file then held."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="reads", db_index=False)
    path_digest = models.CharField(max_length=64)
    content_digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "path_digest"], name="one_read_a_file")]
