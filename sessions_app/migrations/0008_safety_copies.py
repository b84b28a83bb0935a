from typing import Any

from django.db import migrations, models

import review_app.fields


def turn_on(apps: Any, schema_editor: object) -> None:
    """Both started off, so an earlier choice cannot be told from the old default."""
    apps.get_model("sessions_app", "Account").objects.update(undoes_commands=True)
    apps.get_model("sessions_app", "Workspace").objects.update(records_commands=True)


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0007_open_pages_and_check_leases"),
    ]

    operations = [
        migrations.AddField(
            model_name="dailyusage",
            name="copy_bytes",
            field=models.PositiveBigIntegerField(help_text="The same for the account's safety copies.", null=True),
        ),
        migrations.AddField(
            model_name="workspace",
            name="wants_copies",
            field=review_app.fields.JSONText(
                default=dict, help_text="By name, where Oda is overruled on what needs safety copies."
            ),
        ),
        migrations.AlterField(
            model_name="account",
            name="undoes_commands",
            field=models.BooleanField(default=True, editable=False, help_text="The last choice in a restore."),
        ),
        migrations.AlterField(
            model_name="workspace",
            name="records_commands",
            field=models.BooleanField(default=True, help_text="Commands' edits are recorded outside git too."),
        ),
        migrations.RunPython(turn_on, migrations.RunPython.noop),
    ]
