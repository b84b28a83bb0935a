"""The search index: one row of normalised words an entry. It is derived data, so it is no model and in no dump."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ADD_TERMS = "INSERT INTO history_terms (rowid, scopes, words) VALUES (new.id, new.scopes, new.words);"
DROP_TERMS = (
    "INSERT INTO history_terms (history_terms, rowid, scopes, words) VALUES ('delete', old.id, old.scopes, old.words);"
)

CREATE = {
    "sqlite": [
        # A foreign key, because a trigger on the entries would be lost whenever a migration remakes their table.
        """CREATE TABLE history_words (
               id INTEGER PRIMARY KEY REFERENCES sessions_app_entry (id) ON DELETE CASCADE,
               chat TEXT NOT NULL, seq INTEGER NOT NULL, type TEXT NOT NULL, scopes TEXT NOT NULL, words TEXT NOT NULL)""",
        # Python has split the text already, so this tokenizer splits at spaces alone.
        r"""CREATE VIRTUAL TABLE history_terms USING fts5(
               scopes, words, content=history_words, content_rowid=id, columnsize=0, prefix=2,
               tokenize="ascii tokenchars '!""#$%&''()*+,-./:;<=>?@[\]^_`{|}~'")""",
        f"CREATE TRIGGER history_words_added AFTER INSERT ON history_words BEGIN {ADD_TERMS} END",
        f"CREATE TRIGGER history_words_deleted AFTER DELETE ON history_words BEGIN {DROP_TERMS} END",
        f"CREATE TRIGGER history_words_changed AFTER UPDATE ON history_words BEGIN {DROP_TERMS} {ADD_TERMS} END",
    ],
    "postgresql": [
        """CREATE TABLE history_words (
               id bigint PRIMARY KEY, chat uuid NOT NULL, seq integer NOT NULL, type text NOT NULL,
               terms text[] COLLATE "C" NOT NULL, words text NOT NULL)""",
        # Every search reads through the list of pending rows, so it is kept short.
        "CREATE INDEX history_terms ON history_words USING gin (terms) WITH (gin_pending_list_limit = 512)",
        # Triggers, because a foreign key from a table that Django does not know would make `flush` fail.
        """CREATE FUNCTION history_forget() RETURNS trigger LANGUAGE plpgsql AS $$
           BEGIN
               IF TG_OP = 'TRUNCATE' THEN TRUNCATE history_words;
               ELSE DELETE FROM history_words WHERE id = ANY (ARRAY(SELECT id FROM deleted));
               END IF;
               RETURN NULL;
           END $$""",
        """CREATE TRIGGER history_entries_deleted AFTER DELETE ON sessions_app_entry
           REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION history_forget()""",
        """CREATE TRIGGER history_entries_truncated AFTER TRUNCATE ON sessions_app_entry
           FOR EACH STATEMENT EXECUTE FUNCTION history_forget()""",
    ],
}
DROP = {
    "sqlite": ["DROP TABLE history_words", "DROP TABLE history_terms"],
    "postgresql": ["DROP FUNCTION history_forget CASCADE", "DROP TABLE history_words"],
}


def create(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement, params=None)


def drop(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in DROP[editor.connection.vendor]:
        editor.execute(statement, params=None)
    editor.execute("UPDATE sessions_app_session SET indexed_seq = 0")


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0001_initial")]
    operations = [migrations.RunPython(create, drop)]
