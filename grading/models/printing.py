"""Print runs, and the record of every paper and problem that they printed."""

import uuid
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from bayes_engine import Problem, Variant
from bayes_engine.problem_sets import MAX_TITLE_LENGTH, SetEntry
from courses.models import Course, Membership, User
from exports.pdf.page_layout import TOKEN_LENGTH, PaperLayout
from grading.models.assignments import Assignment
from grading.models.problem_sets import SavedSet
from jobs.fields import VersionedJSONField
from jobs.models import Job
from practice.models import IssuedVariant, ProblemVersion, load_problem_version


class PrintRunQuerySet(models.QuerySet["PrintRun"]):
    def filter_pending(self, assignment: Assignment) -> Self:
        """Return the unused print runs of `assignment`'s problem set that it has not adopted or declined."""
        if not assignment.is_paper or assignment.problem_set_id is None:
            return self.none()
        unused = self.filter(problem_set=assignment.problem_set_id, assignment=None)
        return unused.exclude(declined_for=assignment).exclude(job__state=Job.State.FAILED)


class PrintRun(models.Model):
    """A print run, with all that is needed to repeat it after its files have been pruned."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    course = models.ForeignKey(Course, models.CASCADE, null=True, blank=True, related_name="print_runs")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="print_runs")
    created_at = models.DateTimeField(default=timezone.now)
    problem_set = models.ForeignKey(
        SavedSet, models.SET_NULL, null=True, blank=True, related_name="print_runs"
    )
    # The assignment that it was printed from, or the paper work that has adopted it.
    assignment = models.ForeignKey(
        Assignment, models.SET_NULL, null=True, blank=True, related_name="print_runs"
    )
    # Its problems come from the assignment's problems and its students' variants, and not from `entries`.
    is_from_assignment = models.BooleanField(default=False)
    # An adopted worksheet: its only paper applies to every student who has no named paper.
    is_shared = models.BooleanField(default=False)
    # Paper work for which staff have said that this run was not distributed.
    declined_for = models.ManyToManyField(Assignment, blank=True, related_name="declined_print_runs")
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    instructions = models.TextField(blank=True)
    options = VersionedJSONField()
    # The entries, and the version of each problem by slug, as they were when it was first printed.
    entries = VersionedJSONField(default=list)
    versions = VersionedJSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")

    objects = PrintRunQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("grading:print-run", args=[self.pk])

    def get_entries(self) -> list[SetEntry]:
        return [SetEntry.model_validate(entry) for entry in self.entries]

    def list_problems(self, entry: SetEntry) -> list[Problem]:
        """Return the problems of `entry`, one of `get_entries()`, as they were printed."""
        return [entry.apply_to(load_problem_version(self.versions[slug])) for slug in entry.pool]

    def has_same_content(self, other: PrintRun) -> bool:
        """Return whether `other` has the same entries, and the same parts and points within each problem."""

        def list_parts(run: PrintRun) -> list[list[tuple[str, Decimal]]]:
            problems = chain.from_iterable(map(run.list_problems, run.get_entries()))
            return [[(part.name, part.points) for part in problem.parts] for problem in problems]

        return self.get_entries() == other.get_entries() and list_parts(self) == list_parts(other)

    @property
    def published_assignment(self) -> Assignment | None:
        """`assignment` if it is published, or else None: a draft's problems need not match its runs."""
        return self.assignment if self.assignment and self.assignment.published_at else None


class PrintedPaper(models.Model):
    """The record of one paper. Papers have the same `code` only if their content is identical."""

    print_run = models.ForeignKey(PrintRun, models.CASCADE, related_name="papers")
    membership = models.ForeignKey(
        Membership, models.CASCADE, null=True, blank=True, related_name="printed_papers"
    )
    code = models.CharField(max_length=7, db_index=True)
    name = models.CharField(max_length=200, blank=True)
    student_id = models.CharField(max_length=100, blank=True)
    # As in `Paper`.
    scan_secret = models.CharField(max_length=32, blank=True, default="", db_default="")

    def __str__(self) -> str:
        return self.code


class PrintedLayout(models.Model):
    """The positions on one typesetting of a paper. After an upgrade, a reprint can add another."""

    paper = models.ForeignKey(PrintedPaper, models.CASCADE, related_name="layouts")
    token = models.CharField(max_length=TOKEN_LENGTH, unique=True)
    stored_layout = VersionedJSONField()

    def __str__(self) -> str:
        return self.token

    @cached_property
    def paper_layout(self) -> PaperLayout:
        return PaperLayout.model_validate(self.stored_layout)


class PrintedProblemQuerySet(models.QuerySet["PrintedProblem"]):
    def annotate_problem_numbers(self) -> Self:
        """Set `problem_number` on each row. The rows must be those of whole papers."""
        first_part_count = models.Count("pk", filter=models.Q(variant__part_index=0))
        return self.annotate(
            problem_number=models.Window(first_part_count, partition_by="paper", order_by="number")
        )


class PrintedProblem(models.Model):
    """One problem of a paper, or one part of it. A regrade changes `variant`, and no other field."""

    erased_with = ("variant",)

    paper = models.ForeignKey(PrintedPaper, models.CASCADE, related_name="problems", db_index=False)
    # Counts rows from 1, as `ProblemInstance.number` does.
    number = models.PositiveSmallIntegerField()
    # For a named paper, the same row as the student's `ProblemInstance.variant`.
    variant = models.ForeignKey(IssuedVariant, models.CASCADE, related_name="printed_problems")
    version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+")
    # The table excerpts on a paper depend on the scheme.
    scheme = VersionedJSONField()
    points = models.DecimalField(max_digits=6, decimal_places=2)

    # The number that the paper shows. `annotate_problem_numbers` sets it.
    problem_number: int

    objects = PrintedProblemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["paper", "number"], name="unique_printed_problem_number")
        ]

    def __str__(self) -> str:
        return f"Row {self.number}"

    @property
    def part_index(self) -> int:
        return self.variant.part_index

    @property
    def printed_variant(self) -> Variant:
        return self.variant.restore_with_scheme(self.version_id, self.scheme)
