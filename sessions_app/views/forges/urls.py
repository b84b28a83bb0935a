from django.urls import include, path

from sessions_app.views.forges import connections, opening, pull_requests

in_chat = [
    path("new/", opening.open_pull_request, name="open_pull_request"),
    path("new/draft/", opening.draft, name="draft_pull_request"),
    path("<int:pull_id>/", pull_requests.show, name="pull_request"),
    path("<int:pull_id>/refresh/", pull_requests.refresh, name="refresh_pull_request"),
    path("<int:pull_id>/fixing/", pull_requests.switch_fixing, name="fix_failing_checks"),
    path("<int:pull_id>/pick/", pull_requests.pick, name="pick_from_pull_request"),
    path("<int:pull_id>/reply/", pull_requests.reply, name="reply_on_pull_request"),
]

urlpatterns = [
    path("settings/forges/connect/", connections.connect, name="connect_forge"),
    path("settings/forges/<int:connection_id>/disconnect/", connections.disconnect, name="disconnect_forge"),
    path("chats/<uuid:chat_id>/pull-requests/", include(in_chat)),
]
