from review_app.models.changes import ChangedFile, ChangeSet, Coverage, Kind, Status
from review_app.models.comments import Comment
from review_app.models.content import Blob, Hold, Manifest
from review_app.models.restores import Consent, Report, Restore, RestoredFile
from review_app.models.scans import CommandRun, SeenChange
from review_app.models.writes import Checkout, FileWrite

__all__ = [
    "Blob",
    "ChangeSet",
    "ChangedFile",
    "Checkout",
    "CommandRun",
    "Comment",
    "Consent",
    "Coverage",
    "FileWrite",
    "Hold",
    "Kind",
    "Manifest",
    "Report",
    "Restore",
    "RestoredFile",
    "SeenChange",
    "Status",
]
