from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review_app", "0010_comment_source"),
    ]

    operations = [
        migrations.AlterField(
            model_name="comment",
            name="source",
            field=models.CharField(
                blank=True,
                choices=[
                    ("element", "Element"),
                    ("console", "Console"),
                    ("terminal", "Terminal"),
                    ("stranger", "Stranger"),
                ],
                help_text="Empty for lines of a file.",
                max_length=10,
            ),
        ),
    ]
