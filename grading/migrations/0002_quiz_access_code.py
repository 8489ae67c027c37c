from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="assignment",
            name="access_code",
            field=models.CharField(blank=True, max_length=40),
        ),
    ]
