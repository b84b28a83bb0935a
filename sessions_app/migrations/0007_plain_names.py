from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("sessions_app", "0006_search_for_people")]

    operations = [
        migrations.RenameField("session", "first_look", "folder_overview"),
        migrations.RenameField("scheduledrun", "look_again", "check_at"),
    ]
