from sessions_app.models.account import Account, DailyUsage, Workspace
from sessions_app.models.background import Job, Reminder
from sessions_app.models.chat import Mode, Session, Version
from sessions_app.models.entry import Entry
from sessions_app.models.message import Attachment, QueuedMessage
from sessions_app.models.services import LanguageModel, McpServer
from sessions_app.models.step import Approval, Read, Step
from sessions_app.models.turn import Turn

__all__ = [
    "Account",
    "Approval",
    "Attachment",
    "DailyUsage",
    "Entry",
    "Job",
    "LanguageModel",
    "McpServer",
    "Mode",
    "QueuedMessage",
    "Read",
    "Reminder",
    "Session",
    "Step",
    "Turn",
    "Version",
    "Workspace",
]
