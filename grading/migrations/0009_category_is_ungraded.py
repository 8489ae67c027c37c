from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0008_regrade_totals_and_remedies"),
    ]

    operations = [
        migrations.AddField(
            model_name="category",
            name="is_ungraded",
            field=models.BooleanField(default=False),
        ),
    ]
