from django.db import migrations, models

import review_app.models.columns


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Checkout",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", review_app.models.columns.PathField()),
                ("key", models.CharField(max_length=32, unique=True)),
                (
                    "lease_token",
                    models.UUIDField(help_text="Names whoever holds it alone, until the lease ends.", null=True),
                ),
                ("lease_until", models.DateTimeField(db_index=True, null=True)),
                ("held_for", models.CharField(blank=True, help_text='In words, such as "a restore".', max_length=40)),
            ],
        ),
        migrations.AddField(
            model_name="restore",
            name="lease_token",
            field=models.UUIDField(
                db_index=True, help_text="Its checkout's lease, while it writes or undoes.", null=True
            ),
        ),
    ]
