"""The admin site. Staff may inspect every chat; only superusers change anything."""

from django.contrib import admin
from django.contrib.auth import admin as _registers_the_stock_pages  # noqa: F401
from django.contrib.auth.models import Group, User

from sessions_app.admin.accounts import PersonAdmin
from sessions_app.admin.audit import AuditEntryAdmin
from sessions_app.admin.chats import SessionAdmin, VersionAdmin
from sessions_app.admin.grants import WorkspaceAdmin
from sessions_app.admin.steps import StepAdmin
from sessions_app.admin.turns import TurnAdmin
from sessions_app.admin.usage import DailyUsageAdmin
from sessions_app.models import DailyUsage, Session, Step, Turn, Version, Workspace
from sessions_app.models.audit import AuditEntry

admin.site.site_header = admin.site.site_title = "Oda administration"
admin.site.index_title = "Chats and accounts"
admin.site.unregister([User, Group])
admin.site.register(User, PersonAdmin)
admin.site.register(AuditEntry, AuditEntryAdmin)
admin.site.register(DailyUsage, DailyUsageAdmin)
admin.site.register(Workspace, WorkspaceAdmin)
admin.site.register(Session, SessionAdmin)
admin.site.register(Version, VersionAdmin)
admin.site.register(Turn, TurnAdmin)
admin.site.register(Step, StepAdmin)
