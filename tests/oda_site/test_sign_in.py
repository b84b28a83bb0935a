from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.db.models import F
from django.test import Client
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from oda_site.sign_in import link_for
from sessions_app.actions.setup import identities, sign_ins

PASSWORD = "plum-ladder-orbit"


@pytest.fixture(autouse=True)
def person(db):
    return User.objects.create_user("ana", password=PASSWORD, is_staff=True)


def attempt(password, name="ana", forwarded="", peer="127.0.0.1"):
    client = Client(headers={"X-Forwarded-For": forwarded}, REMOTE_ADDR=peer)
    return client.post("/sign-in/", {"username": name, "password": password}).status_code


def use_up_tries(**where):
    assert [attempt("wrong", **where) for _ in range(5)] == [200, 200, 200, 200, 429]


def test_five_wrong_passwords_bar_even_the_right_one_for_a_quarter_of_an_hour():
    use_up_tries()
    assert attempt(PASSWORD) == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
    assert attempt(PASSWORD) == 302


def test_signing_in_forgives_earlier_mistakes():
    assert [attempt(password) for password in ["wrong"] * 4 + [PASSWORD, "wrong", PASSWORD]][-3:] == [302, 200, 302]


@pytest.mark.parametrize("spelling", [" ana ", "ａna"])
def test_another_spelling_of_the_name_earns_no_more_tries(spelling):
    use_up_tries()
    assert attempt(PASSWORD, spelling) == 429


def test_a_colleague_at_the_same_address_is_not_locked_out():
    use_up_tries(name="someone-else")
    assert attempt(PASSWORD) == 302


def test_without_a_proxy_a_forwarded_address_is_not_believed():
    use_up_tries()
    assert attempt(PASSWORD, forwarded="192.0.2.9") == 429


def test_behind_a_proxy_only_the_address_that_it_added_counts(settings):
    settings.ODA_PUBLIC_URL = "https://example.com"
    use_up_tries(forwarded="192.0.2.1")
    assert attempt(PASSWORD, forwarded="198.51.100.7, 192.0.2.1") == 429
    assert attempt(PASSWORD, forwarded="192.0.2.2") == 302
    assert attempt(PASSWORD, forwarded="not an address") == 302


def test_one_ipv6_network_is_one_address():
    use_up_tries(peer="2001:db8::1")
    assert attempt(PASSWORD, peer="2001:db8::2") == 429


def test_the_admin_site_has_no_sign_in_of_its_own(client):
    assert client.post("/admin/login/", {"username": "ana", "password": PASSWORD}).status_code == 405
    address, _ = client.get("/admin/sessions_app/turn/", follow=True).redirect_chain[-1]
    assert client.post(address, {"username": "ana", "password": PASSWORD}).url == "/admin/sessions_app/turn/"


def test_a_sign_in_link_works_once(person):
    link = link_for(person)
    assert Client().get(link).url == "/"
    assert Client().get(link).url == "/sign-in/?spent"


def test_a_new_password_signs_other_browsers_out(person):
    here, there = Client(), Client()
    for client in (here, there):
        client.post("/sign-in/", {"username": "ana", "password": PASSWORD})
    here.post(
        "/password/", {"old_password": PASSWORD, "new_password1": "quince-9-tram", "new_password2": "quince-9-tram"}
    )
    assert "Your password is saved" in here.get("/settings/").text
    assert (here.get("/settings/").status_code, there.get("/settings/").status_code) == (200, 302)


def test_a_linked_account_cannot_choose_a_password_by_invitation(settings, transactional_db):
    reverse("home")
    settings.ODA_OIDC_ISSUER = "https://id.example"
    ana = identities.user_for(identities.Claims("1", "ana"))
    visitor = Client()
    link = f"/invitation/{urlsafe_base64_encode(str(ana.pk).encode())}/{sign_ins.new_invitation_token(ana)}/"
    visitor.post(visitor.get(link).url, {"new_password1": "plum-ladder-orbit", "new_password2": "plum-ladder-orbit"})
    ana.refresh_from_db()
    assert not ana.has_usable_password()


def test_only_the_right_password_learns_that_an_account_is_disabled():
    User.objects.update(is_active=False)

    def is_told(password):
        return "is disabled" in Client().post("/sign-in/", {"username": "ana", "password": password}).text

    assert is_told(PASSWORD)
    assert not any(is_told("wrong") for _ in range(4))
    assert not is_told(PASSWORD), "guesses must not be confirmed while the name is locked"


def test_a_teams_page_sends_people_to_an_administrator_since_it_prints_no_link(settings):
    assert "oda serve" in Client().get("/sign-in/?spent").text
    settings.ODA_PUBLIC_URL = "https://example.com"
    page = Client().get("/sign-in/?spent").text
    assert "oda serve" not in page
    assert "Ask an administrator" in page
