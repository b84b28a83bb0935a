from django.urls import path

from sessions_app.views.attempts import menu, pages

# All of these lie under the address of any one of the chats.
urlpatterns = [
    path("", pages.side_by_side, name="attempts"),
    path("start/", pages.start, name="start_attempts"),
    path("column/", pages.column, name="attempt_column"),
    path("check/", pages.check, name="check_attempts"),
    path("check/stop/", pages.stop_check, name="stop_check"),
    path("compare/", pages.compare, name="compare_attempts"),
    path("compare/file/", pages.compare_file, name="compare_attempts_file"),
    path("keep/", pages.keep, name="keep_attempt"),
    path("clear-away/", pages.clear_away, name="clear_away_attempts"),
    path("menu/", menu.show, name="attempts_menu"),
    path("rename/", menu.rename, name="rename_attempts"),
    path("pin/", menu.pin, name="pin_attempts"),
    path("put-away/", menu.put_away, name="put_away_attempts"),
]
