"""The addresses for a request to the API. They include the pages', since answers link to those."""

from django.urls import include, path

from oda_site.api_gate import PREFIX
from sessions_app.api import urls

urlpatterns = [
    path(PREFIX.removeprefix("/"), include(urls, urls.namespace)),
    path("", include("oda_site.urls")),
]
