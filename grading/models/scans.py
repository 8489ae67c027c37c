"""Scans of paper work: the uploaded files, their pages, and the answers that were read from them."""

import uuid
from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from courses.models import User
from exports.pdf.page_layout import SPARE_SHEET_TOKEN, PageCode, PageLayout, get_spare_sheet_layout
from grading.models.assignments import Assignment
from grading.models.instances import AssignmentInstance, ProblemInstance
from grading.models.printing import PrintedLayout
from jobs.fields import VersionedJSONField
from jobs.models import Job, StoredObject
from scanning.readings import PageReading, PixelBounds, calculate_crop_bounds


class ScanBatch(models.Model):
    """One uploaded file of scanned pages."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="scan_batches", db_index=False)
    name = models.CharField(max_length=200)
    size = models.PositiveBigIntegerField()
    # The SHA-256 of the file, which identifies a repeated upload.
    digest = models.CharField(max_length=64)
    uploaded_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    uploaded_at = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    # Null until a worker has opened the file.
    page_count = models.PositiveIntegerField(null=True, blank=True)
    # When every page had been stored.
    completed_at = models.DateTimeField(null=True, blank=True)
    # Why the file, or the rest of it, cannot be read.
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["assignment", "digest"], name="unique_scan_batch")]

    def __str__(self) -> str:
        return self.name


class ScanChunk(models.Model):
    """A slice of a batch's file. It is deleted once every page is stored."""

    batch = models.ForeignKey(ScanBatch, models.CASCADE, related_name="chunks", db_index=False)
    index = models.PositiveIntegerField()
    content = models.ForeignKey(StoredObject, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["index"]
        constraints = [models.UniqueConstraint(fields=["batch", "index"], name="unique_scan_chunk")]

    def __str__(self) -> str:
        return f"Chunk {self.index}"


class ScanPage(models.Model):
    """One page of a batch. Its `status` accounts for it."""

    class Status(models.TextChoices):
        # It is page `page_number` of the paper of `assignment_instance`.
        PLACED = "placed", "Placed"
        # A spare sheet or a written back, of `assignment_instance`.
        EXTRA = "extra", "Extra working"
        # Its paper is known, and a person must say whose it is.
        UNIDENTIFIED = "unidentified", "Student not confirmed"
        # `assignment_instance` has another scan of this page.
        DUPLICATE = "duplicate", "Duplicate"
        UNREADABLE = "unreadable", "Unreadable"
        # Its code is not that of a paper of this assignment.
        FOREIGN = "foreign", "Not of this assignment"
        BLANK = "blank", "Blank"
        DISCARDED = "discarded", "Discarded"
        # It has the pixels of a page of an earlier batch, so it changes nothing and has no image.
        REPEATED = "repeated", "Uploaded before"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    batch = models.ForeignKey(ScanBatch, models.CASCADE, related_name="pages", db_index=False)
    # The position in the file, from 0.
    index = models.PositiveIntegerField()
    status = models.CharField(max_length=12, choices=Status)

    # These are as in `ScannedPage`, and never change.
    image = models.ForeignKey(StoredObject, models.PROTECT, null=True, blank=True, related_name="+")
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    digest = models.CharField(max_length=64, db_index=True)
    code_text = models.CharField(max_length=40, blank=True)
    is_registered = models.BooleanField(default=False)
    stored_reading = VersionedJSONField(default=dict)
    error = models.TextField(blank=True)

    # From the code, or chosen by a person. A loose spare sheet has no layout row.
    layout = models.ForeignKey(PrintedLayout, models.SET_NULL, null=True, blank=True, related_name="pages")
    page_number = models.PositiveSmallIntegerField(null=True, blank=True)
    assignment_instance = models.ForeignKey(
        AssignmentInstance, models.CASCADE, null=True, blank=True, related_name="scan_pages"
    )
    # The clockwise quarter turns that a person gave a page that is not registered.
    quarter_turns = models.PositiveSmallIntegerField(default=0)
    # Who assigned or discarded it, if a person did.
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["batch", "index"], name="unique_scan_page"),
            models.UniqueConstraint(
                fields=["assignment_instance", "page_number"],
                condition=models.Q(status="placed"),
                name="unique_placed_scan_page",
            ),
        ]

    def __str__(self) -> str:
        return f"Page {self.index + 1} of {self.batch}"

    @cached_property
    def reading(self) -> PageReading:
        return PageReading.model_validate(self.stored_reading)

    @property
    def code(self) -> PageCode | None:
        return PageCode.parse_text(self.code_text)

    @property
    def is_spare_sheet(self) -> bool:
        return self.code is not None and self.code.token == SPARE_SHEET_TOKEN

    @property
    def page_layout(self) -> PageLayout | None:
        """What is printed on the page. Its positions apply to the image only if `is_registered`."""
        if self.layout and self.page_number:
            return self.layout.paper_layout.find_page(self.page_number)
        return get_spare_sheet_layout(self.code.size).pages[0] if self.code and self.is_spare_sheet else None

    def get_image_url(self, **region: int) -> str:
        """Return the URL of the image, cropped as by `get_crop_bounds`."""
        return reverse("grading:scan-image", args=[self.pk], query=region)

    def get_crop_bounds(self, answer: int = 0, work: int = 0, identity: int = 0) -> PixelBounds:
        """Return the bounds of the answer or the working of the part with that number, or of the identity.

        They are those of the whole, turned image if it is not registered or has no such region.
        """
        if self.is_registered and not self.quarter_turns and (layout := self.page_layout):
            boxes = [
                *(row.box for row in layout.answers if row.number == answer),
                *(row.box for row in layout.work_regions if row.number == work),
                *([layout.identity_box] if identity and layout.identity_box else []),
            ]
            if boxes:
                return calculate_crop_bounds(boxes[0], self.width, self.height, is_full_width=bool(work))
        return (0, 0, self.height, self.width) if self.quarter_turns % 2 else (0, 0, self.width, self.height)


class PaperAnswer(models.Model):
    """The reading of a student's answer on paper to one automatically graded part.

    Unless it is pending, the part has one `Submission` that matches it.
    """

    class State(models.TextChoices):
        # `text` is only a proposal.
        PENDING = "pending", "To review"
        ACCEPTED = "accepted", "Read by software"
        # It was accepted, and keeps its mark until a person has reviewed it.
        REOPENED = "reopened", "To review again"
        CONFIRMED = "confirmed", "Confirmed"
        # A person copied it from the paper itself, so it does not depend on `page`.
        TYPED = "typed", "Typed"

    problem_instance = models.OneToOneField(
        ProblemInstance, models.CASCADE, primary_key=True, related_name="paper_answer"
    )
    page = models.ForeignKey(ScanPage, models.SET_NULL, null=True, blank=True, related_name="answers")
    state = models.CharField(max_length=10, choices=State)
    # As a student would type it. It is empty for a blank, and can be text that cannot be marked.
    text = models.TextField(blank=True)
    # As in `AnswerProposal`.
    probability = models.FloatField(default=0.0)
    # Changes with each write, so that a stale page cannot overwrite another person's reading.
    revision = models.UUIDField(default=uuid.uuid4)
    read_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    read_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.text

    @property
    def needs_review(self) -> bool:
        return self.state in REVIEW_STATES


REVIEW_STATES = (PaperAnswer.State.PENDING, PaperAnswer.State.REOPENED)
# The statuses of the pages that are a student's work.
STUDENT_PAGE_STATUSES = (ScanPage.Status.PLACED, ScanPage.Status.EXTRA)
# The statuses of the pages that are a numbered page of their student's recorded paper.
NUMBERED_PAGE_STATUSES = (ScanPage.Status.PLACED, ScanPage.Status.DUPLICATE)
