"""Lists every chat to be indexed again, so that it is found by stems, without accents and by parts of identifiers."""

from django.db import migrations

LIST_EVERY_CHAT = (
    "DELETE FROM history_stale",
    "INSERT INTO history_stale (chat, seq) SELECT id, 0 FROM sessions_app_session WHERE indexed_seq > 0",
)


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0010_git_that_agrees_with_git")]
    operations = [migrations.RunSQL(LIST_EVERY_CHAT, migrations.RunSQL.noop)]
