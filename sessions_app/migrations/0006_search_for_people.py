"""Adds text as it is shown, and the names of changed files, to the search index. It lists every chat to be read again."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ADD_TERMS = "INSERT INTO history_file_terms (rowid, scopes, words) VALUES (new.id, new.scopes, new.words);"
DROP_TERMS = """INSERT INTO history_file_terms (history_file_terms, rowid, scopes, words)
                VALUES ('delete', old.id, old.scopes, old.words);"""

# `history_files` has the shape of `history_words`. A turn's row has the id of the entry that opened the turn.
CREATE = {
    "sqlite": [
        """CREATE TABLE history_files (
               id INTEGER PRIMARY KEY REFERENCES sessions_app_entry (id) ON DELETE CASCADE,
               chat TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, scopes TEXT NOT NULL, words TEXT NOT NULL,
               shown TEXT)""",
        r"""CREATE VIRTUAL TABLE history_file_terms USING fts5(
               scopes, words, content=history_files, content_rowid=id, columnsize=0, prefix=2,
               tokenize="ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'")""",
        f"CREATE TRIGGER history_files_added AFTER INSERT ON history_files BEGIN {ADD_TERMS} END",
        f"CREATE TRIGGER history_files_deleted AFTER DELETE ON history_files BEGIN {DROP_TERMS} END",
        f"CREATE TRIGGER history_files_changed AFTER UPDATE ON history_files BEGIN {DROP_TERMS} {ADD_TERMS} END",
        "CREATE TABLE history_stale (chat TEXT PRIMARY KEY, seq INTEGER NOT NULL)",
    ],
    "postgresql": [
        """CREATE TABLE history_files (
               id bigint PRIMARY KEY, chat uuid NOT NULL, seq integer NOT NULL, type text NOT NULL,
               terms text[] COLLATE "C" NOT NULL, words text NOT NULL, shown text)""",
        "CREATE INDEX history_file_terms ON history_files USING gin (terms) WITH (gin_pending_list_limit = 512)",
        """CREATE FUNCTION history_forget_files() RETURNS trigger LANGUAGE plpgsql AS $$
           BEGIN
               IF TG_OP = 'TRUNCATE' THEN TRUNCATE history_files;
               ELSE DELETE FROM history_files WHERE id = ANY (ARRAY(SELECT id FROM deleted));
               END IF;
               RETURN NULL;
           END $$""",
        """CREATE TRIGGER history_files_deleted AFTER DELETE ON sessions_app_entry
           REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION history_forget_files()""",
        """CREATE TRIGGER history_files_truncated AFTER TRUNCATE ON sessions_app_entry
           FOR EACH STATEMENT EXECUTE FUNCTION history_forget_files()""",
        "CREATE TABLE history_stale (chat uuid PRIMARY KEY, seq integer NOT NULL)",
    ],
}
CREATE_ON_BOTH = [
    "ALTER TABLE history_words ADD COLUMN shown text",
    "INSERT INTO history_stale (chat, seq) SELECT id, 0 FROM sessions_app_session WHERE indexed_seq > 0",
]
DROP = {
    "sqlite": ["DROP TABLE history_files", "DROP TABLE history_file_terms"],
    "postgresql": ["DROP FUNCTION history_forget_files CASCADE", "DROP TABLE history_files"],
}
DROP_ON_BOTH = ["DROP TABLE history_stale", "ALTER TABLE history_words DROP COLUMN shown"]


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor] + CREATE_ON_BOTH:
        editor.execute(statement, params=None)


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in DROP[editor.connection.vendor] + DROP_ON_BOTH:
        editor.execute(statement, params=None)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0005_worktrees_and_teams")]
    operations = [migrations.RunPython(create, drop)]
