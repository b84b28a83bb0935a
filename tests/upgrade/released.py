"""What format 1 left behind (see make_format_1.py), moved to a test's own folder."""

import gzip
import json
import os
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from review_app.state import path_key
from tests.support.git import commit_all, git
from tests.support.installation import SECRET

KEPT = Path(__file__).parent / "format_1"
MADE_IN = "/tmp/oda-format-1/shop"
SUMMARY = json.loads(gzip.decompress((KEPT / "printed.json.gz").read_bytes()))
CHATS = SUMMARY["chats"]
# Each of format 1's columns that holds a path, with the column that holds that path's key.
PATH_COLUMNS = [
    ("review_app_changeset", "workspace", None),
    ("review_app_changeset", "root", None),
    ("review_app_changedfile", "path", "key"),
    ("review_app_filewrite", "path", "key"),
    ("review_app_restoredfile", "path", None),
]


def unpack_workspace(folder):
    shutil.unpack_archive(KEPT / "workspace.zip", folder)
    git(folder, "init", "-q", "-b", "main")
    commit_all(folder)
    return folder


def relocate(database, workspace):
    """Points a format 1 database, of either kind, at `workspace`."""
    mark = "?" if isinstance(database, sqlite3.Connection) else "%s"

    def execute(sql, *values):
        return database.execute(sql.replace("?", mark), values)

    for table, column, key_column in PATH_COLUMNS:
        for pk, stored in execute(f"SELECT id, {column} FROM {table} WHERE {column} IS NOT NULL").fetchall():
            path = workspace / Path(os.fsdecode(stored)).relative_to(MADE_IN)
            execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", bytes(path), pk)
            if key_column:
                execute(f"UPDATE {table} SET {key_column} = ? WHERE id = ?", path_key(path), pk)
    execute("UPDATE review_app_manifest SET root_key = ?", path_key(workspace))
    execute("UPDATE sessions_app_workspace SET path = ?", str(workspace))
    execute("UPDATE sessions_app_step SET card = replace(card, ?, ?)", MADE_IN, str(workspace))
    # A restore can be undone for 30 days, and these files get older.
    execute("UPDATE review_app_restore SET created = ?", f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}")
    database.commit()


def data_folder(folder, workspace):
    shutil.copytree(KEPT / "data", folder)
    with closing(sqlite3.connect(folder / "oda.sqlite3")) as database:
        relocate(database, workspace)
    return folder


def sqlite_backup(folder, workspace):
    with zipfile.ZipFile(KEPT / "sqlite-backup.zip") as archive:
        archive.extractall(folder)
    with closing(sqlite3.connect(folder / "oda.sqlite3")) as database:
        relocate(database, workspace)
    return shutil.make_archive(folder, "zip", folder)


def assert_prints_the_same(printed, workspace, summary=SUMMARY):
    for chat_id, before in summary["printed"].items():
        now = printed[chat_id]
        _assert_holds(now["record"], before["record"] | {"workspace": str(workspace)})
        assert _words(now["markdown"]) == _words(before["markdown"])
        if chat_id == SUMMARY["chats"]["versions"]:
            # That release left out what a retried turn had written.
            assert now["patch"].endswith("+++ b/plan.txt\n@@ -0,0 +1,1 @@\n+fourth\n")
        else:
            assert now.get("patch") == before.get("patch")
        assert now.get("patches") == before.get("patches")


def _words(markdown):
    """Markdown is for reading, so its marks may change."""
    return re.findall(r"\w+", markdown.replace(" 1 files", " 1 file"))


def _assert_holds(now, before):
    """Later releases may add keys to the JSON, and nothing else."""
    if isinstance(before, dict):
        for key, value in before.items():
            _assert_holds(now[key], value)
    elif isinstance(before, list):
        for item_now, item_before in zip(now, before, strict=True):
            _assert_holds(item_now, item_before)
    else:
        assert now == before


def printed_by(installation):
    code = "import json; from tests.upgrade import printed; print(json.dumps(printed.everything()))"
    return json.loads(installation.python(code))


def assert_carries_on(installation, model, workspace):
    """Through commands alone, for the databases that the test's own process cannot open."""
    assert_prints_the_same(printed_by(installation), workspace)
    assert installation.python(SECRET) == "sk-stored"

    model.will_call("session_search", query="swordfish")
    turn = json.loads(installation.run("run", "Find the password", "--chat", CHATS["steps"], "--json"))
    assert CHATS["versions"] in turn["steps"][0]["result"]
    assert_model_got_the_past(model)

    rewound = json.loads(installation.run("rewind", CHATS["steps"], 1, "--restore", "--json"))
    assert rewound["restored"] == ["prices.csv"]
    assert (workspace / "prices.csv").read_bytes() == "fruit,price\r\npêche,3\r\n".encode()


def assert_model_got_the_past(model):
    """Of the chat named "steps"."""
    request = next(request for request in reversed(model.requests) if request.get("tools"))
    calls = [call["function"] for message in request["messages"] for call in message.get("tool_calls", [])]
    arguments = [json.loads(call["arguments"]) for call in calls]
    assert arguments[:3] == [
        {"file_path": "prices.csv"},
        {"file_path": "prices.csv", "old_string": "pêche,3", "new_string": "pêche,4"},
        {"file_path": "账单.txt", "content": "gooseberry invoice\n发票\n"},
    ]
    assert all(arguments)
    assert "Paid in quinces" in json.dumps(request)
    assert "The price comes first." in json.dumps(request)


def uploads():
    return [path for path in (KEPT / "data" / "uploads").rglob("*") if path.is_file()]
