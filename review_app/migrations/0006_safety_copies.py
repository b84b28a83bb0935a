import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import review_app.fields
import review_app.models.columns


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0005_plain_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="manifest",
            name="extent",
            field=review_app.fields.JSONText(
                help_text="For a manifest of safety copies, what it covers and what it leaves out.", null=True
            ),
        ),
        migrations.AddField(
            model_name="restore",
            name="turns",
            field=review_app.fields.JSONText(
                default=list, help_text="For a revert, the ids of the change sets that its comparison covered."
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="bundle",
            field=models.CharField(
                blank=True, help_text="Files that share one are written all, or none.", max_length=32
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="detail",
            field=review_app.fields.FreeText(
                blank=True, default="", help_text="What the report says beside its name, such as its lines."
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="git_part",
            field=models.CharField(
                blank=True,
                choices=[
                    ("state", "HEAD, a branch, a tag, the stash or the index"),
                    ("folder", "The git folder as a whole"),
                    ("object", "A file of objects"),
                    ("internal", "A file that is put back only together with the whole git folder"),
                    ("setting", "A file that is put back by itself, such as a hook or the state of a merge"),
                ],
                default="",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="restoredfile",
            name="is_safety_copy",
            field=models.BooleanField(default=False, help_text="It is on no card, so no export names it."),
        ),
        migrations.AddField(
            model_name="seenchange",
            name="git_part",
            field=models.CharField(
                blank=True,
                choices=[
                    ("state", "HEAD, a branch, a tag, the stash or the index"),
                    ("folder", "The git folder as a whole"),
                    ("object", "A file of objects"),
                    ("internal", "A file that is put back only together with the whole git folder"),
                    ("setting", "A file that is put back by itself, such as a hook or the state of a merge"),
                ],
                default="",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="seenchange",
            name="git_root",
            field=review_app.models.columns.PathField(help_text="The repository of its `git_part`.", null=True),
        ),
        migrations.AlterField(
            model_name="restoredfile",
            name="consent",
            field=models.CharField(
                choices=[
                    ("steps", "The first checkbox"),
                    ("commands", "The checkbox for commands"),
                    ("slow", "A tick of its own, since it changed during a long command"),
                    ("each", "A tick of its own, since someone else changed it"),
                    ("impossible", "It cannot be put back"),
                ],
                default="each",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Sighting",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=32)),
                ("state", review_app.models.columns.StateField()),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "change_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="review_app.changeset"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SafetyCopy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                (
                    "name",
                    models.CharField(
                        help_text="Random, so that pruning never meets a newer copy's file.", max_length=32
                    ),
                ),
                (
                    "checkout_key",
                    models.CharField(
                        blank=True, help_text="Whose budget it counts towards, if anyone's.", max_length=32
                    ),
                ),
                ("size", models.BigIntegerField(help_text="On disk, which is less than its length if it has holes.")),
                ("is_link", models.BooleanField(default=False, help_text="It is a hard link to one of git's objects.")),
                ("pinned", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["owner", "checkout_key"], name="copies_of_a_checkout")],
                "constraints": [
                    models.UniqueConstraint(fields=("owner", "digest"), name="one_copy_per_owner_and_digest")
                ],
            },
        ),
    ]
