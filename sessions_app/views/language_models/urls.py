from django.urls import path

from sessions_app.views.language_models import editing

urlpatterns = [
    path("new/", editing.edit, name="language_model"),
    path("new/test/", editing.try_connection, name="test_language_model"),
    path("new/names/", editing.list_names, name="language_model_names"),
    path("<int:pk>/", editing.edit, name="language_model"),
    path("<int:pk>/test/", editing.try_connection, name="test_language_model"),
    path("<int:pk>/names/", editing.list_names, name="language_model_names"),
    path("<int:pk>/delete/", editing.delete, name="delete_language_model"),
    path("forget-limits/", editing.forget_limits, name="forget_model_limits"),
]
