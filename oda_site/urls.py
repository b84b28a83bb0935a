from django.conf import settings
from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import URLPattern, URLResolver, include, path

from oda_site import sign_in
from oda_site.health import health

urlpatterns: list[URLPattern | URLResolver] = []
# Before the admin site's addresses are made, since it takes allauth's pages out of there.
if settings.ODA_OIDC_ISSUER:
    urlpatterns.append(path("", include("oda_site.single_sign_on.urls")))
urlpatterns += [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/<int:user_id>/<token>/", sign_in.by_link, name="sign_in_link"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("password/", sign_in.ChangePassword.as_view(), name="password"),
    path("invitation/<uidb64>/<token>/", sign_in.AcceptInvitation.as_view(), name="invitation"),
    path("health/", health, name="health"),
    path("admin/login/", sign_in.instead_of_admin_login),
    path("admin/", admin.site.urls),
    path("", include("sessions_app.urls")),
]
handler500 = "sessions_app.views.responses.server_error"
