from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.contrib import admin
from django.urls import path

from oda_site.single_sign_on import views

# These tables stay empty, so their pages could only mislead.
admin.site.unregister([EmailAddress, SocialAccount, SocialApp, SocialToken])

urlpatterns = [
    path("single-sign-on/sign-in/", views.sign_in, name="single_sign_on"),
    path("single-sign-on/link/", views.Link.as_view(), name="link_single_sign_on"),
    path("single-sign-on/done/", views.done, {"provider_id": views.PROVIDER}, name="openid_connect_callback"),
    path("invitation/<uidb64>/<token>/single-sign-on/", views.AcceptInvitation.as_view(), name="link_invitation"),
]
