import re

import pytest
from django.contrib.auth.models import Permission, User
from django.core.management import CommandError, call_command
from django.template.defaultfilters import filesizeformat
from django.test import Client

from oda_site.sign_in import link_for
from sessions_app.actions.setup import identities
from sessions_app.models import Account, DailyUsage
from tests.sessions_app.admin.conftest import USERS, person_form, signed_in
from tests.support.stored import stored_bytes

PASSWORD = {"new_password1": "plum-ladder-orbit", "new_password2": "plum-ladder-orbit"}


def link_in(response):
    return re.search(r"http://testserver(/invitation/[^<]+)", response.text)[1]


def test_a_new_account_gets_its_rights_its_folder_and_an_invitation(as_owner, folder, scratch):
    (scratch / "link").symlink_to(folder)
    link = link_in(
        as_owner.post(f"{USERS}add/", person_form("ana", {"network": "on", "max_tokens_a_day": 9}, scratch / "link"))
    )
    ana = User.objects.get(username="ana")
    assert (ana.account.is_trusted, ana.account.has_network, ana.account.max_tokens_a_day) == (False, True, 9)
    assert [workspace.path for workspace in ana.workspaces.all()] == [str(folder)]

    assert "Choose a password" in Client().get(link, follow=True).text
    browser = Client()
    browser.post(browser.get(link).url, PASSWORD)
    assert "Account: ana" in browser.get("/settings/").text
    assert "no longer works" in Client().get(link, follow=True).text


def test_a_disabled_accounts_invitation_does_not_work(as_owner, outsider):
    link = link_in(as_owner.post(USERS, {"action": "invite", "index": 0, "_selected_action": outsider.pk}))
    User.objects.filter(pk=outsider.pk).update(is_active=False)
    assert "no longer works" in Client().get(link, follow=True).text


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("relative", "no such folder"),
        ("/", "own data"),
        ("{data}", "own data"),
        ("{homes}", "other accounts"),
        ("{homes}/user-7", "other accounts"),
        ("/usr/share", "system folder"),
    ],
)
def test_a_grant_that_would_open_too_much_is_refused(as_owner, settings, path, reason):
    (settings.ODA_WORKSPACES_DIR / "user-7").mkdir(parents=True, exist_ok=True)
    grant = path.format(data=settings.ODA_DATA_DIR, homes=settings.ODA_WORKSPACES_DIR)
    assert reason in as_owner.post(f"{USERS}add/", person_form("ana", grant=grant)).text
    assert not User.objects.filter(username="ana").exists()


def test_staff_cannot_raise_their_rights_even_with_every_django_permission(as_staff, staff, owner, folder):
    staff.user_permissions.set(Permission.objects.all())
    raised = person_form("staff", {"trusted": "on"}, folder, is_staff="on", is_superuser="on")
    assert as_staff.get(f"{USERS}{staff.pk}/change/").status_code == 200
    assert as_staff.post(f"{USERS}{staff.pk}/change/", raised).status_code == 403
    assert as_staff.post(f"{USERS}add/", raised | {"username": "second"}).status_code == 403
    assert (
        "/invitation/" not in as_staff.post(USERS, {"action": "invite", "index": 0, "_selected_action": owner.pk}).text
    )
    assert as_staff.get("/admin/auth/group/").status_code == 404
    assert not Account.of(User.objects.get(pk=staff.pk)).is_trusted


def test_a_superuser_cannot_shut_themselves_out(as_owner, owner):
    assert as_owner.post(f"{USERS}{owner.pk}/change/", person_form("owner", is_active="")).status_code == 302
    owner.refresh_from_db()
    assert (owner.is_active, owner.is_staff, owner.is_superuser) == (True, True, True)


def test_an_administrator_lifts_a_lockout(as_owner):
    ana = User.objects.create_user("ana", password="right")
    tries = [Client().post("/sign-in/", {"username": "ana", "password": "wrong"}).status_code for _ in range(5)]
    as_owner.post(USERS, {"action": "unlock", "index": 0, "_selected_action": ana.pk})
    assert (tries[-1], Client().post("/sign-in/", {"username": "ana", "password": "right"}).status_code) == (429, 302)


def test_the_list_shows_each_persons_tokens_and_store_size(chat, owner, as_staff):
    chat.call("write", file_path="a.txt", content="text\n")
    row = re.search(r">owner</a>.*?</tr>", as_staff.get(USERS).text)[0]
    assert f">{DailyUsage.objects.get().tokens:,}<" in row
    assert filesizeformat(stored_bytes(owner.pk)) in row


def invite(as_owner, person):
    return link_in(as_owner.post(USERS, {"action": "invite", "index": 0, "_selected_action": person.pk}))


def test_a_new_invitation_ends_the_one_before_even_when_its_form_is_open(as_owner, outsider):
    first = invite(as_owner, outsider)
    browser = Client()
    open_form = browser.get(first).url
    second = invite(as_owner, outsider)
    assert "no longer works" in Client().get(first, follow=True).text
    assert "no longer works" in browser.post(open_form, PASSWORD).text
    assert "Choose a password" in Client().get(second, follow=True).text


def test_reactivating_an_account_revives_no_sign_in_and_no_link(as_owner, outsider):
    browser = signed_in(outsider)
    outsider.refresh_from_db()
    invitation = invite(as_owner, outsider)
    link = link_for(outsider)
    rights = {"account-INITIAL_FORMS": 1, "account-0-user": outsider.pk}
    for is_active in ("", "on"):
        form = person_form("outsider", is_active=is_active, **rights)
        assert as_owner.post(f"{USERS}{outsider.pk}/change/", form).status_code == 302
    assert browser.get("/settings/").status_code == 302
    assert "no longer works" in Client().get(invitation, follow=True).text
    assert Client().get(link).url == "/sign-in/?spent"
    assert as_owner.get("/settings/").status_code == 200


def test_no_account_is_added_or_renamed_to_anothers_name_in_other_case(as_owner, outsider):
    User.objects.create_user("éva")
    for address in f"{USERS}add/", f"{USERS}{outsider.pk}/change/":
        assert "“éva” has that name already" in as_owner.post(address, person_form("Éva")).text
    with pytest.raises(CommandError, match="has that name already"):
        call_command("createsuperuser", username="ÉVA", email="", interactive=False)
    assert identities.user_for(identities.Claims("subject", "Éva")).username == "Éva-2"


def test_accounts_whose_names_were_alike_before_still_work(as_owner):
    alice, _ = User.objects.bulk_create([User(username="alice"), User(username="Alice")])
    assert signed_in(alice).get("/settings/").status_code == 200
    for name in "alice", "ann", "Ann":
        assert as_owner.post(f"{USERS}{alice.pk}/change/", person_form(name)).status_code == 302
