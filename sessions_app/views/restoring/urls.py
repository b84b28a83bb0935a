from django.urls import URLPattern, URLResolver, include, path

from sessions_app.views.restoring import dialog, reports

one_file = [
    path("", reports.kept_copy, name="kept_copy"),
    path("rows/", reports.kept_copy_rows, name="kept_copy_rows"),
    path("download/", reports.download_kept_copy, name="download_kept_copy"),
    path("bring-back/", reports.bring_back, name="bring_back"),
]

# All of these lie under a version's address.
urlpatterns: list[URLPattern | URLResolver] = [
    path("use/", dialog.use, name="use_files"),
    path("use/preview/", dialog.preview, name="use_preview"),
    path("use/folder/", dialog.folder, name="use_folder"),
    path("restores/", reports.listed, name="restores"),
    path("entries/<int:seq>/restore/preview/", dialog.preview, name="restore_preview"),
    path("entries/<int:seq>/restore/folder/", dialog.folder, name="restore_folder"),
    path("entries/<int:seq>/report/", reports.whole, name="whole_report"),
    path("entries/<int:seq>/undo/", reports.undo, name="undo_restore"),
    path("entries/<int:seq>/restore-the-rest/", reports.restore_the_rest, name="restore_the_rest"),
    path("entries/<int:seq>/files/<int:file_id>/", include(one_file)),
]
