from django.db import models


class Note(models.Model):
    """The cheapest row that there is to insert: no index and no foreign key."""

    text = models.TextField()

    def __str__(self) -> str:
        return self.text
