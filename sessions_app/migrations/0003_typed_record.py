import django.db.models.deletion
from django.db import migrations, models

import review_app.fields


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0002_search_index"),
    ]

    operations = [
        migrations.RenameField(model_name="step", old_name="arguments", new_name="own_arguments"),
        migrations.AddField(
            model_name="step",
            name="call_entry",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="sessions_app.entry",
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="own_arguments",
            field=review_app.fields.JSONText(
                default=dict, help_text="Only for a nested step. The others have theirs in their call."
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="refusal",
            field=models.CharField(blank=True, help_text="The code of the refusal that ended it.", max_length=20),
        ),
        migrations.AlterField(
            model_name="entry",
            name="data",
            field=review_app.fields.JSONText(
                default=dict, help_text="Read it through the `as_…` property for its type."
            ),
        ),
        migrations.AlterField(
            model_name="entry",
            name="text",
            field=review_app.fields.FreeText(
                blank=True, help_text="What it says, without the model's reasoning. A call has none."
            ),
        ),
        migrations.AlterField(
            model_name="step",
            name="card",
            field=review_app.fields.JSONText(default=dict, help_text="Its tool's card, as `Card.stored` gives it."),
        ),
    ]
