from review_app.models.changes import ChangedFile, ChangeSet, Coverage, Kind, Status
from review_app.models.columns import HIDDEN_PARTS, STATE_PARTS, GitPart
from review_app.models.comments import Comment
from review_app.models.content import Blob, Hold, Manifest, SafetyCopy
from review_app.models.restores import Consent, Report, Restore, RestoredFile
from review_app.models.scans import CommandRun, SeenChange, Sighting
from review_app.models.writes import Checkout, FileWrite

__all__ = [
    "HIDDEN_PARTS",
    "STATE_PARTS",
    "Blob",
    "ChangeSet",
    "ChangedFile",
    "Checkout",
    "CommandRun",
    "Comment",
    "Consent",
    "Coverage",
    "FileWrite",
    "GitPart",
    "Hold",
    "Kind",
    "Manifest",
    "Report",
    "Restore",
    "RestoredFile",
    "SafetyCopy",
    "SeenChange",
    "Sighting",
    "Status",
]
