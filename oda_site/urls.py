from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path

from oda_site import sign_in

admin.site.site_header = admin.site.site_title = "Oda administration"

urlpatterns = [
    path("sign-in/", sign_in.SignIn.as_view(), name="sign_in"),
    path("sign-in/<int:user_id>/<token>/", sign_in.by_link, name="sign_in_link"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("password/", sign_in.ChangePassword.as_view(), name="password"),
    path("admin/", admin.site.urls),
    path("", include("sessions_app.urls")),
]
