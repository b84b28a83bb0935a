import re
from datetime import timedelta

from django.utils import timezone

from sessions_app.models import Account, DailyUsage
from sessions_app.models.usage import Usage
from sessions_app.runner import disk_usage, limits
from sessions_app.sandbox.policy import home_of
from tests.sessions_app.admin.conftest import USERS
from tests.support.stored import stored_bytes

USAGE = "/admin/sessions_app/dailyusage/"
MIB = 1024 * 1024


def totals(page, label):
    row = re.search(rf'<th scope="row">{label}</th>(.*?)</tr>', page.replace("\xa0", " "), re.DOTALL)[1]
    return re.findall("<td>(.*?)</td>", row)


def test_totals_by_person_and_by_day_follow_the_filter(as_staff, owner, outsider):
    today = timezone.localdate()
    yesterday = today - timedelta(days=1)
    for user, day, tokens, cost, size in [
        (owner, yesterday, 1000, 1.25, 3 * MIB),
        (owner, today, 300, 0.25, 2 * MIB),
        (outsider, yesterday, 20, 0.001, MIB),
        (outsider, today, 1, 0, None),
    ]:
        sizes = dict.fromkeys(["store_bytes", "copy_bytes", "folder_bytes"], size)
        DailyUsage.objects.create(user=user, day=day, tokens=tokens, cost=cost, **sizes)
    limits.count_usage(Account.of(owner), Usage(input=150, output=50, cost=0.25))
    page = as_staff.get(USAGE).text
    assert totals(page, "owner") == ["1,500", "$1.75", *["2.0 MB"] * 3]
    assert totals(page, "outsider") == ["21", "under $0.01", *["1.0 MB"] * 3]
    assert totals(page, yesterday) == ["1,020", "$1.25", *["4.0 MB"] * 3]
    filtered = as_staff.get(USAGE, {"user__id__exact": outsider.pk}).text
    assert totals(filtered, today) == ["1", "$0.00", *["not measured"] * 3]
    assert "$0.50" in as_staff.get(USERS, {"o": "-7"}).text


def test_disk_is_measured_once_a_day_and_on_request_without_following_links(chat, owner, as_owner, settings, scratch):
    settings.ODA_WORKSPACES_DIR = scratch / "homes"
    chat.call("write", file_path="a.txt", content="text\n")
    home = home_of(Account.of(owner))
    (home / "data").write_bytes(b"x" * MIB)
    (scratch / "elsewhere").write_bytes(b"x" * MIB)
    (home / "link").symlink_to(scratch / "elsewhere")
    disk_usage.measure_once_a_day()
    (home / "more").write_bytes(b"x" * MIB)
    disk_usage.measure_once_a_day()
    row = DailyUsage.objects.get()
    assert (row.store_bytes, row.folder_bytes // MIB, row.tokens > 0) == (stored_bytes(owner.pk), 1, True)

    as_owner.post(USAGE, {"action": "measure_disk", "index": 0, "_selected_action": row.pk})
    assert DailyUsage.objects.get().folder_bytes // MIB == 2
