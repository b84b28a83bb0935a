import json
import os
import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests.support.server import oda


def schedule(*arguments):
    printed = StringIO()
    call_command("schedule", *map(str, arguments), stdout=printed, stderr=StringIO())
    return printed.getvalue()


@pytest.mark.slow
def test_a_task_is_added_listed_run_and_removed(owner, model, folder):
    added = json.loads(schedule("add", "0 9 * * 1", "Tidy up", "--workspace", folder, "--zone", "Asia/Tokyo", "--json"))
    assert added.keys() == {"id", "next"}
    assert [re.sub(r"^[-\d]+", "", time) for time in added["next"]] == ["T09:00:00+09:00"] * 3
    assert f"{added['id']}  Tidy up\n    At 09:00 on Monday" in schedule("list")

    outcome = json.loads(oda("schedule", "run", added["id"], "--json", **model.environment).stdout)
    assert (outcome["state"], outcome["answer"]) == ("completed", "Done.")
    assert outcome["checkout"]["branch"].startswith("oda/tidy-up")
    assert not os.path.exists(outcome["checkout"]["path"])
    assert owner.scheduled_runs.get().state == "quiet"
    assert json.loads(schedule("list", "--json"))["tasks"][0]["next"] == added["next"]

    schedule("remove", added["id"])
    assert json.loads(schedule("list", "--json")) == {"tasks": []}


def test_a_wrong_call_exits_with_2_and_leaves_nothing(owner, folder):
    adding = ("add", "--workspace", folder)
    for arguments in ((*adding, "often", "Tidy"), (*adding, "@daily", "Tidy", "--zone", "Moon"), ("run", "x")):
        with pytest.raises(CommandError) as refusal:
            schedule(*arguments)
        assert refusal.value.returncode == 2
    assert not owner.workspaces.exists()
