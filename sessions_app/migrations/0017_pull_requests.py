import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import review_app.fields


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0016_api_tokens"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ForgeConnection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("encrypted_secret", models.TextField(blank=True, editable=False)),
                (
                    "kind",
                    models.CharField(
                        choices=[("github", "GitHub"), ("gitlab", "GitLab"), ("gitea", "Gitea or Forgejo")],
                        max_length=10,
                    ),
                ),
                (
                    "site",
                    models.CharField(help_text="The address of its front page, without a final slash.", max_length=300),
                ),
                ("login", review_app.fields.FreeText(help_text="Whose token it is.")),
                (
                    "problem",
                    review_app.fields.FreeText(blank=True, help_text="Why it cannot be used, until it next answers."),
                ),
                ("problem_code", models.CharField(blank=True, max_length=20)),
                ("problem_since", models.DateTimeField(null=True)),
                ("retry_at", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="forges", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["site"],
                "constraints": [models.UniqueConstraint(fields=("owner", "site"), name="one_connection_a_site")],
            },
        ),
        migrations.CreateModel(
            name="PullRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("site", models.CharField(max_length=300)),
                (
                    "project",
                    review_app.fields.FreeText(help_text="The one that it asks to merge into, as in owner/name."),
                ),
                ("number", models.PositiveIntegerField()),
                ("url", review_app.fields.FreeText()),
                ("title", review_app.fields.FreeText()),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("merged", "Merged"), ("closed", "Closed")],
                        default="open",
                        max_length=6,
                    ),
                ),
                ("branch", review_app.fields.FreeText()),
                ("base", review_app.fields.FreeText()),
                ("head", models.CharField(max_length=64)),
                ("checks", review_app.fields.JSONText(default=list)),
                ("threads", review_app.fields.JSONText(default=list)),
                (
                    "changed",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When the forge last had something new."
                    ),
                ),
                ("next_poll", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "problem",
                    review_app.fields.FreeText(
                        blank=True, help_text="Why it cannot be read, though the forge answers."
                    ),
                ),
                (
                    "news_at",
                    models.DateTimeField(help_text="When something last happened that the Inbox shows.", null=True),
                ),
                ("is_fixing", models.BooleanField(default=False, help_text="Fix failing checks is on.")),
                (
                    "fix_note",
                    review_app.fields.FreeText(blank=True, help_text="What the fixing waits for, or why it stopped."),
                ),
                ("fix_rounds", models.PositiveSmallIntegerField(default=0)),
                (
                    "fixed_checks",
                    review_app.fields.JSONText(
                        default=list, help_text="The ids of the failures that the agent was last given."
                    ),
                ),
                (
                    "own_heads",
                    review_app.fields.JSONText(
                        default=list, help_text="Its head when fixing was turned on, and each that Oda pushed since."
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pull_requests",
                        to="sessions_app.session",
                    ),
                ),
                (
                    "fix_turn",
                    models.ForeignKey(
                        help_text="Yet to be pushed.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="sessions_app.turn",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "indexes": [models.Index(fields=["state", "next_poll"], name="sessions_ap_state_92dbb7_idx")],
            },
        ),
    ]
