from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Seeded",
            fields=[
                ("app", models.TextField(primary_key=True, serialize=False)),
                ("line", models.TextField()),
            ],
        ),
    ]
