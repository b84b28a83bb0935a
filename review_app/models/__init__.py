from review_app.models.changes import ChangedFile, ChangeSet, Coverage, Kind, Status
from review_app.models.comments import Comment
from review_app.models.content import Blob, Hold, Manifest
from review_app.models.writes import FileWrite, Report, Restore, RestoredFile

__all__ = [
    "Blob",
    "ChangeSet",
    "ChangedFile",
    "Comment",
    "Coverage",
    "FileWrite",
    "Hold",
    "Kind",
    "Manifest",
    "Report",
    "Restore",
    "RestoredFile",
    "Status",
]
