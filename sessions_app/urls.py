from typing import Any

from django.urls import URLPattern, URLResolver, include, path

from sessions_app.live.socket import PageSocket
from sessions_app.views import (
    activity,
    chats,
    composer,
    export,
    finding,
    messages,
    pages,
    settings,
    steps,
    versions,
    workspaces,
)

in_version = [
    path("", pages.chat, name="version"),
    path("turns/", pages.turns, name="turns"),
    path("drift/", pages.drift, name="drift"),
    path("activity/", activity.activity, name="activity"),
    path("send/", messages.send, name="send"),
    path("compact/", messages.compact, name="compact"),
    path("switch/", versions.switch, name="switch"),
    path("retry/", versions.retry, name="retry"),
    path("prompts/", versions.prompts, name="prompts"),
    path("map/", versions.conversation_map, name="map"),
    path("entries/<int:seq>/edit/", versions.edit, name="edit"),
    path("entries/<int:seq>/rewind/", versions.rewind, name="rewind"),
    path("entries/<int:seq>/branch/", versions.branch, name="branch"),
    path("entries/<int:seq>/undo/", versions.undo_restore, name="undo_restore"),
]

in_chat: list[URLPattern | URLResolver] = [
    path("", pages.chat, name="chat"),
    path("v/<int:number>/", include(in_version)),
    path("entries/<int:seq>/", pages.entry, name="entry"),
    path("menu/", finding.menu, name="chat_menu"),
    path("rename/", chats.rename, name="rename"),
    path("pin/", chats.pin, name="pin"),
    path("archive/", chats.archive, name="archive"),
    path("delete/", chats.delete, name="delete"),
    path("mode/", chats.set_mode, name="set_mode"),
    path("model/", chats.set_model, name="set_model"),
    path("export/", export.export, name="export"),
    path("stop/", messages.stop, name="stop"),
    path("queue/resume/", messages.resume_queue, name="resume_queue"),
    path("queue/<int:message_id>/edit/", messages.edit_queued, name="edit_queued"),
    path("queue/<int:message_id>/remove/", messages.remove_queued, name="remove_queued"),
    path("approvals/<int:approval_id>/", messages.answer, name="answer"),
    path("jobs/<int:job_id>/stop/", activity.stop_job, name="stop_job"),
    path("reminders/<int:reminder_id>/cancel/", activity.cancel_reminder, name="cancel_reminder"),
    path("file-names/", composer.file_names, name="file_names"),
    path("comments/<int:comment_id>/remove/", composer.remove_comment, name="remove_comment"),
    path("", include("sessions_app.views.review.urls")),
]

urlpatterns = [
    path("", pages.home, name="home"),
    path("search/", finding.search, name="search"),
    path("tour/", workspaces.start_tour, name="tour"),
    path("chats/", finding.all_chats, name="all_chats"),
    path("chats/new/", chats.new, name="new_chat"),
    path("chats/<uuid:chat_id>/", include(in_chat)),
    path("steps/<int:step_id>/", steps.body, name="step_body"),
    path("steps/<int:step_id>/inspect/", steps.inspect, name="step_inspect"),
    path("steps/<int:step_id>/copy/", steps.copy, name="step_copy"),
    path("attachments/", composer.upload, name="upload"),
    path("attachments/<uuid:attachment_id>/", composer.attachment, name="attachment"),
    path("workspaces/", workspaces.dialog, name="workspace_dialog"),
    path("workspaces/browse/", workspaces.browse, name="browse"),
    path("workspaces/add/", workspaces.add, name="add_workspace"),
    path("workspaces/create/", workspaces.create, name="create_workspace"),
    path("workspaces/clone/", workspaces.clone, name="clone_workspace"),
    path("workspaces/<int:workspace_id>/chats/new/", chats.new, name="new_chat"),
    path("workspaces/<int:workspace_id>/remove/", workspaces.remove, name="remove_workspace"),
    path("settings/", settings.overview, name="settings"),
    path("settings/text-size/", settings.text_size, name="text_size"),
    path("settings/<slug:kind>/new/", settings.service, name="service"),
    path("settings/<slug:kind>/new/test/", settings.try_service, name="test_service"),
    path("settings/<slug:kind>/<int:pk>/", settings.service, name="service"),
    path("settings/<slug:kind>/<int:pk>/test/", settings.try_service, name="test_service"),
    path("settings/<slug:kind>/<int:pk>/delete/", settings.delete_service, name="delete_service"),
]

page_socket: Any = PageSocket.as_asgi()
socket_patterns = [
    path("live/", page_socket),
    path("chats/<uuid:chat_id>/v/<int:number>/live/", page_socket),
]
