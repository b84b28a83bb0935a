from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0007_safe_sandbox"),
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
                ],
                default="restore",
                max_length=7,
            ),
        ),
    ]
