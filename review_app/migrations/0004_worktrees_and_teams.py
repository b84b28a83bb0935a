import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import review_app.models.columns


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0003_lease_unfinished_restores"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="changedfile",
            options={"ordering": ["-by_step", "path"]},
        ),
        migrations.AddField(
            model_name="changedfile",
            name="by_step",
            field=models.BooleanField(default=False, help_text="A file step wrote it, so it comes first on the card."),
        ),
        migrations.AddField(
            model_name="changeset",
            name="latest",
            field=models.ForeignKey(
                db_constraint=False,
                help_text="What the last look saw. It outlasts the turn only while another look is due.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="review_app.manifest",
            ),
        ),
        migrations.AddField(
            model_name="changeset",
            name="looked",
            field=models.DateTimeField(help_text="When the last look began.", null=True),
        ),
        migrations.AddField(
            model_name="changeset",
            name="safety",
            field=models.ForeignKey(
                db_constraint=False,
                help_text="Its safety copies.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="review_app.manifest",
            ),
        ),
        migrations.AddField(
            model_name="restore",
            name="outside_checkout",
            field=models.BooleanField(
                default=False, help_text="It writes to the workspace's folder, while its chat works in a worktree."
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="chosen",
            field=models.BooleanField(default=True, help_text="Otherwise it is here only so that the report names it."),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="consent",
            field=models.CharField(
                choices=[
                    ("steps", "The first checkbox"),
                    ("commands", "The checkbox for commands"),
                    ("each", "A tick of its own, since someone else changed it"),
                    ("impossible", "It cannot be put back"),
                ],
                default="each",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="follows",
            field=models.ForeignKey(
                help_text="The skipped file that it makes up for.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="follow_ups",
                to="review_app.restoredfile",
            ),
        ),
        migrations.AlterField(
            model_name="changeset",
            name="coverage",
            field=models.CharField(
                choices=[
                    ("pending", "Pending"),
                    ("repository", "Repository"),
                    ("folder", "Folder"),
                    ("file-steps", "File Steps"),
                    ("nothing", "Nothing"),
                ],
                default="pending",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="changeset",
            name="root",
            field=review_app.models.columns.PathField(
                help_text="The repository or folder that its snapshots cover.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="restore",
            name="kind",
            field=models.CharField(
                choices=[
                    ("restore", "restore"),
                    ("revert", "revert"),
                    ("use", "change to a version's files"),
                    ("recover", "recovery of a kept copy"),
                    ("apply", "apply"),
                    ("merge", "merge into the worktree"),
                ],
                default="restore",
                max_length=7,
            ),
        ),
        migrations.AlterField(
            model_name="restore",
            name="lease_token",
            field=models.UUIDField(db_index=True, help_text="Its checkout's, while it writes or undoes.", null=True),
        ),
        migrations.AlterField(
            model_name="restore",
            name="undone",
            field=models.BooleanField(default=False, help_text="An undo ran to its end. It may have skipped files."),
        ),
        migrations.CreateModel(
            name="CommandRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step_key", models.BigIntegerField(db_index=True)),
                ("started", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended", models.DateTimeField(null=True)),
                (
                    "looked_at",
                    models.BooleanField(
                        default=False, help_text="A look has followed its end, so its changes are known."
                    ),
                ),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="commands", to="review_app.changeset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SeenChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", review_app.models.columns.PathField()),
                ("key", models.CharField(db_index=True, max_length=32)),
                ("before", review_app.models.columns.StateField()),
                ("after", review_app.models.columns.StateField()),
                (
                    "new_folders",
                    models.IntegerField(default=0, help_text="How many folders above it appeared together with it."),
                ),
                (
                    "is_edit",
                    models.BooleanField(
                        default=False, help_text="Another agent's edit made it, so it is a file step's."
                    ),
                ),
                (
                    "is_safety_copy",
                    models.BooleanField(default=False, help_text="It stays off the card, and is its owner's alone."),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="seen_changes",
                        to="review_app.changeset",
                    ),
                ),
                (
                    "command",
                    models.ForeignKey(
                        help_text="Empty for someone else's change.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="changes",
                        to="review_app.commandrun",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
    ]
