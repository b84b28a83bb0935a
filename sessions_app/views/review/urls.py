from django.urls import URLPattern, URLResolver, include, path

from sessions_app.views.review import (
    acting,
    comparisons,
    contents,
    editors,
    judging,
    line_editing,
    previews,
    quick_open,
    reviews,
    versions,
)

one_file = [
    path("", comparisons.comparison, name="comparison"),
    path("review/", comparisons.review_file, name="review_file"),
    path("comment/", acting.comment, name="add_comment"),
    path("edit/", line_editing.in_review, name="edit_in_review"),
    path("findings/<int:opinion_id>/<int:index>/", judging.settle_finding, name="settle_finding"),
]

in_any_span: list[URLPattern | URLResolver] = [
    path("tree/", reviews.tree, name="review_tree"),
    path("moves/", reviews.moves, name="review_moves"),
    path("check/", judging.check_status, name="review_check"),
    path("opinion/", judging.second_opinion, name="second_opinion"),
    path("files/<slug:key>/", include(one_file)),
]

# A span is the turns of a version's path whose opening entries are numbered from `first` to `last`.
in_span: list[URLPattern | URLResolver] = [
    *in_any_span,
    path("patch/", reviews.download_patch, name="patch"),
    path("files/<slug:key>/notes/", acting.notes, name="review_notes"),
    path("files/<slug:key>/revert/", acting.revert, name="revert"),
]

# The same names serve both kinds of span, which differ in their number of arguments.
in_git_span: list[URLPattern | URLResolver] = [
    *in_any_span,
    path("review/", reviews.git_review, name="git_review"),
    path("patch/", reviews.download_git_patch, name="patch"),
    path("files/<slug:key>/notes/", acting.git_notes, name="review_notes"),
]

in_version: list[URLPattern | URLResolver] = [
    path("entries/<int:seq>/review/", reviews.review, name="review"),
    path("entries/<int:seq>/card/", reviews.rest_of_card, name="rest_of_card"),
    path("changes/<int:first>-<int:last>/", include(in_span)),
    path("own/<int:first>-<int:last>/<slug:key>/", versions.own_comparison, name="own_comparison"),
    path("git/<slug:extent>/", include(in_git_span)),
    path("file/edit/", line_editing.in_file, name="edit_lines"),
    path("compare/", versions.compare, name="compare_versions"),
]

urlpatterns = [
    path("check/", judging.run_check, name="run_check"),
    path("file/", previews.preview, name="file_preview"),
    path("file/find/", quick_open.hits, name="file_hits"),
    path("file/lines/", previews.lines, name="file_lines"),
    path("file/content/", contents.content, name="file_content"),
    path("file/page/", contents.pdf_page, name="file_page"),
    path("file/desktop/", previews.open_on_desktop, name="open_on_desktop"),
    path("editor/", editors.open_in_editor, name="open_in_editor"),
    path("v/<int:number>/", include(in_version)),
]
