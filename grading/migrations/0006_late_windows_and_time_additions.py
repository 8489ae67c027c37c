from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0005_restrict_sample_accounts"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="time_additions",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="extension",
            name="late_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
