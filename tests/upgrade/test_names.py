"""Names that people have written into their own scripts and service files, and that released migrations import."""

import pytest
from django.apps import apps
from django.utils.module_loading import import_string

RELEASED_MODELS = {
    "sessions_app": "Account Approval Attachment DailyUsage Entry Job LanguageModel McpServer QueuedMessage Read "
    "Reminder Session Step Turn Version Workspace",
    "review_app": "Blob ChangedFile ChangeSet Comment FileWrite Hold Manifest Restore RestoredFile",
}


@pytest.mark.parametrize(
    "name",
    [
        "oda_site.asgi.application",
        "oda_site.cli.main",
        "oda_site.settings.DATABASES",
        "review_app.fields.FreeText",
        "review_app.fields.JSONText",
        "review_app.models.columns.PathField",
        "review_app.models.columns.StateField",
        "sessions_app.models.lease.lease_end",
    ],
)
def test_a_released_name_can_be_imported(name):
    assert import_string(name)


@pytest.mark.parametrize("app", RELEASED_MODELS)
def test_models_keep_their_names(app):
    for name in RELEASED_MODELS[app].split():
        assert import_string(f"{app}.models.{name}") is apps.get_model(app, name)
