from django.urls import path

from sessions_app.views.running import app, terminal

urlpatterns = [
    path("app/", app.show, name="app"),
    path("app/enter/", app.enter, name="enter_app"),
    path("app/comment/", app.comment, name="comment_on_app"),
    path("app/errors/", app.send_errors, name="send_app_errors"),
    path("attempts/apps/", app.of_attempts, name="attempts_apps"),
    path("terminal/", terminal.show, name="terminal"),
    path("terminal/status/", terminal.status, name="terminal_status"),
    path("terminal/start/", terminal.start, name="start_terminal"),
    path("terminal/end/", terminal.end, name="end_terminal"),
    path("terminal/answer/", terminal.answer, name="answer_terminal"),
    path("terminal/quote/", terminal.quote, name="quote_terminal"),
    path("terminal/changes/", terminal.list_changes, name="terminal_changes"),
    path("terminal/changes/<int:change_id>/", terminal.put_back, name="put_back_terminal_change"),
    path("terminal/changes/<int:change_id>/preview/", terminal.preview),
    path("terminal/changes/<int:change_id>/folder/", terminal.folder),
]
