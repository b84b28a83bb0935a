import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import review_app.fields


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0009_safe_sandbox"),
    ]

    operations = [
        migrations.AddField(
            model_name="worktree",
            name="start_ignored",
            field=review_app.fields.JSONText(
                default=dict, help_text="The state of each ignored file that it was given, by its name."
            ),
        ),
        migrations.AddField(
            model_name="worktree",
            name="takes_title",
            field=models.BooleanField(default=False, help_text="Its branch is still to be named after its chat."),
        ),
        migrations.AlterField(
            model_name="worktree",
            name="start_tree",
            field=models.CharField(
                help_text="Its files at the start, with what was carried in or set up.", max_length=64
            ),
        ),
        migrations.CreateModel(
            name="GitRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("commit", "Commit"), ("merge", "Merge"), ("push", "Push")], max_length=6
                    ),
                ),
                (
                    "in_folder",
                    models.BooleanField(
                        default=False, help_text="It is in the workspace's folder, and its chat is not."
                    ),
                ),
                ("message", review_app.fields.FreeText(blank=True)),
                ("output", review_app.fields.FreeText(blank=True)),
                ("stop_requested", models.BooleanField(default=False)),
                ("lease_until", models.DateTimeField(db_index=True, help_text="Empty once it has ended.", null=True)),
                ("outcome", review_app.fields.JSONText(default=dict)),
                ("problem", review_app.fields.FreeText(blank=True)),
                ("is_hook_failure", models.BooleanField(default=False)),
                (
                    "rewrites",
                    review_app.fields.JSONText(
                        default=list, help_text="Each file that its hooks changed, with its states before and after."
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(null=True)),
                (
                    "chat",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="git_runs", to="sessions_app.session"
                    ),
                ),
            ],
        ),
    ]
