from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0006_search_for_people")]

    operations = [
        migrations.RenameField("session", "first_look", "folder_overview"),
        migrations.RenameField("scheduledrun", "look_again", "check_at"),
        migrations.RemoveField("attempt", "check_running"),
        migrations.AddField(
            "attempt",
            "check_lease",
            models.UUIDField(help_text="The token of the checkout's lease, while the check runs.", null=True),
        ),
        migrations.CreateModel(
            "OpenPage",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("until", models.DateTimeField(help_text="Its socket pushes this forward.")),
                (
                    "chat",
                    models.ForeignKey(on_delete=models.CASCADE, related_name="open_pages", to="sessions_app.session"),
                ),
            ],
        ),
    ]
