from django.contrib.auth.models import User

from sessions_app.models import Account
from sessions_app.models.audit import AuditEntry
from tests.sessions_app.admin.conftest import USERS, person_form

LOG = "/admin/sessions_app/auditentry/"


def logged():
    return list(AuditEntry.objects.order_by("pk").values_list("actor", "action", "person", "detail"))


def test_adding_granting_inviting_and_taking_back_are_logged(as_owner, folder):
    as_owner.post(f"{USERS}add/", person_form("ana", {"network": "on"}, folder))
    workspace = User.objects.get(username="ana").workspaces.get()
    as_owner.post(f"/admin/sessions_app/workspace/{workspace.pk}/delete/", {"post": "yes"})
    assert logged() == [
        ("owner", "added", "ana", "Username: none → ana; Network: off → on"),
        ("owner", "granted", "ana", str(folder)),
        ("owner", "invited", "ana", ""),
        ("owner", "took-back", "ana", str(folder)),
    ]


def test_changed_rights_are_logged_with_both_values_and_a_save_that_changes_nothing_is_not(as_owner, outsider):
    Account.objects.create(user=outsider, max_running_turns=2)
    existing = {"account-INITIAL_FORMS": 1, "account-0-user": outsider.pk}
    form = person_form("outsider", {"trusted": "on", "max_running_turns": 0}, is_staff="on", **existing)
    for _ in range(2):
        assert as_owner.post(f"{USERS}{outsider.pk}/change/", form).status_code == 302
    detail = "Staff status: off → on; Trusted: off → on; Max running turns: 2 → 0"
    assert logged() == [("owner", "changed", "outsider", detail)]


def test_staff_read_the_log_and_not_even_a_superuser_changes_it(as_owner, as_staff, owner):
    AuditEntry.note(owner, AuditEntry.Action.SHARED, None, "<b>Plans</b>")
    before, entry = logged(), AuditEntry.objects.get()
    page = as_staff.get(LOG).text
    assert "every account" in page
    assert "&lt;b&gt;Plans" in page
    for address in ("add/", f"{entry.pk}/change/", f"{entry.pk}/delete/"):
        assert as_owner.post(LOG + address, {"post": "yes", "actor": "other"}).status_code == 403
    as_owner.post(LOG, {"action": "delete_selected", "index": 0, "_selected_action": entry.pk, "post": "yes"})
    assert logged() == before
