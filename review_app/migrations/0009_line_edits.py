from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0008_git_that_agrees_with_git"),
    ]

    operations = [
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
                    ("commits", "merge"),
                    ("edit", "edit"),
                ],
                default="restore",
                max_length=7,
            ),
        ),
    ]
