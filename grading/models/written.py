"""Written work that students hand in: its versions, its files and their page images."""

import uuid
from functools import cached_property

from django.db import models

from grading.models.instances import ProblemInstance
from jobs.fields import VersionedJSONField
from jobs.models import StoredObject


class AnswerFile(models.Model):
    """An immutable file that a student uploaded for one problem instance."""

    class Kind(models.TextChoices):
        IMAGE = "image", "Image"
        PDF = "pdf", "PDF"
        TEXT = "text", "Script or text"
        NOTEBOOK = "notebook", "Notebook"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    problem_instance = models.ForeignKey(ProblemInstance, models.CASCADE, related_name="answer_files")
    # The name on the student's device. It can identify them, so anonymous grading does not show it.
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    # What is downloaded. An image is encoded again, upright and without metadata.
    content = models.ForeignKey(StoredObject, models.PROTECT, related_name="+")
    # What pages show of a script or notebook: a list of `grading.uploads.conversion.results.PreviewBlock`.
    preview = VersionedJSONField(default=list)
    # The SHA-256 of the bytes as they were sent, which identifies a repeated upload.
    upload_digest = models.CharField(max_length=64)
    received_at = models.DateTimeField()

    class Meta:
        ordering = ["received_at", "pk"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def page_list(self) -> list[AnswerPage]:
        """`pages`, unless a query that loaded them with the file has assigned this."""
        return list(self.pages.all())


class AnswerPage(models.Model):
    """An image that pages show for a file: a photograph, a page of a PDF, or a notebook's plot."""

    file = models.ForeignKey(AnswerFile, models.CASCADE, related_name="pages", db_index=False)
    number = models.PositiveSmallIntegerField()
    image = models.ForeignKey(StoredObject, models.PROTECT, related_name="+")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["file", "number"], name="unique_answer_page_number")]

    def __str__(self) -> str:
        return f"Page {self.number}"


class WrittenSubmission(models.Model):
    """One version of a student's text and files for a problem that a person grades.

    Its text and files never change. The current version counts, and blank work has no current version.
    """

    problem_instance = models.ForeignKey(ProblemInstance, models.CASCADE, related_name="written_submissions")
    text = models.TextField(blank=True)
    files = models.ManyToManyField(AnswerFile, related_name="written_submissions")
    # Decides whether the late penalty applies.
    received_at = models.DateTimeField()
    is_current = models.BooleanField(default=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["problem_instance"],
                condition=models.Q(is_current=True),
                name="unique_current_written_submission",
            )
        ]

    def __str__(self) -> str:
        return self.text

    @cached_property
    def file_list(self) -> list[AnswerFile]:
        """`files`, unless a query that loaded them with their pages has assigned this."""
        return list(self.files.all())
