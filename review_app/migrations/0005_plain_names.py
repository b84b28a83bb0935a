from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("review_app", "0004_worktrees_and_teams")]

    operations = [
        migrations.RenameField("changeset", "looked", "scanned"),
        migrations.RenameField("commandrun", "looked_at", "scanned"),
        migrations.AlterField(
            "changeset",
            "latest",
            models.ForeignKey(
                db_constraint=False,
                help_text="What the last scan saw. It outlasts the turn only while another scan is due.",
                null=True,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="review_app.manifest",
            ),
        ),
        migrations.AlterField(
            "changeset", "scanned", models.DateTimeField(help_text="When the last scan began.", null=True)
        ),
        migrations.AlterField(
            "commandrun",
            "scanned",
            models.BooleanField(default=False, help_text="A scan has followed its end, so its changes are known."),
        ),
    ]
