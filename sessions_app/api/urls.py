from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern
from django.views.decorators.csrf import csrf_exempt

from sessions_app.api import acting, reading  # noqa: F401  Importing them registers their routes.
from sessions_app.api.base import api

urlpatterns, app_name, namespace = api.urls
for pattern in urlpatterns:
    assert isinstance(pattern, URLPattern)
    # The routes take a token and no cookie, so the pages' guards have nothing to check.
    pattern.callback = login_not_required(csrf_exempt(pattern.callback))
