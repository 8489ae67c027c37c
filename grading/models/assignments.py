"""Assignments, with their categories, problems, section schedules and audit log."""

from decimal import Decimal
from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from bayes_engine import Problem
from bayes_engine.parts import group_parts
from bayes_engine.problem_sets import MAX_INSTRUCTIONS_LENGTH, MAX_TITLE_LENGTH
from courses.models import Course, Membership, Section, User
from grading.models.problem_sets import SavedSet
from jobs.fields import VersionedJSONField
from practice.models import PartRow, ProblemVersion, load_part, load_problem_version
from practice.rules import MAX_ATTEMPTS

PERCENT_VALIDATORS = [MaxValueValidator(100)]
MAX_MINUTES = 7 * 24 * 60


class Category(models.Model):
    """A group of assignments that makes up a share of the course's total."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="categories")
    name = models.CharField(max_length=100)
    weight = models.DecimalField(
        max_digits=5,
        decimal_places=2,
        default=Decimal(0),
        validators=[MinValueValidator(0), *PERCENT_VALIDATORS],
    )
    drop_lowest = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(100)])
    # The instructor chose to leave `weight` at 0, so publishing, releasing and exporting do not ask about it.
    is_ungraded = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["course", "name"], name="unique_category_name")]

    def __str__(self) -> str:
        return self.name


class AssignmentType(models.TextChoices):
    HOMEWORK = "homework", "Homework"
    QUIZ = "quiz", "Timed quiz"
    PAPER = "paper", "Paper work"


class ReleasePolicy(models.TextChoices):
    """When solutions become visible. For a quiz or paper work, it also applies to marks."""

    FINISHED = "finished", "As soon as a problem is solved or its attempts are used"
    CLOSED = "closed", "When it has closed"
    MANUAL = "manual", "When it has closed and I release them"


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def filter_visible(self) -> Self:
        """Return the assignments that are published and not withdrawn. Only these count towards grades."""
        return self.filter(published_at__isnull=False, withdrawn_at=None)


class Assignment(models.Model):
    """Homework, a timed quiz or paper work. It is a draft until `published_at` is set."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="assignments")
    kind = models.CharField(max_length=10, choices=AssignmentType)
    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    instructions = models.TextField(blank=True, max_length=MAX_INSTRUCTIONS_LENGTH)
    category = models.ForeignKey(Category, models.RESTRICT, related_name="assignments")
    # A draft follows its set. Publishing copies the entries to `AssignmentProblem` rows.
    problem_set = models.ForeignKey(
        SavedSet, models.SET_NULL, null=True, blank=True, related_name="assignments"
    )
    # The maximum points of paper work that has no problems.
    points = models.DecimalField(
        max_digits=7, decimal_places=2, null=True, blank=True, validators=[MinValueValidator(Decimal("0.01"))]
    )

    opens_at = models.DateTimeField()
    # For a quiz this excludes added minutes. `calculate_effective_dates` gives the real close.
    due_at = models.DateTimeField()
    release = models.CharField(max_length=10, choices=ReleasePolicy, default=ReleasePolicy.CLOSED)
    published_at = models.DateTimeField(null=True, blank=True)
    released_at = models.DateTimeField(null=True, blank=True)
    # The last time that a staff change found the release waiting for a student or section with a later close.
    last_held_at = models.DateTimeField(null=True, blank=True)
    # If set, the assignment is hidden from students and excluded from totals. Submissions are retained.
    withdrawn_at = models.DateTimeField(null=True, blank=True)

    # The percentage of a part's points for an answer that is wrong only from working at three figures.
    rounding_credit = models.PositiveSmallIntegerField(default=0, db_default=0, validators=PERCENT_VALIDATORS)

    # How long a student can request a regrade after a grade is released or changed. 0 allows no requests.
    regrade_request_days = models.PositiveSmallIntegerField(
        default=7, db_default=0, validators=[MaxValueValidator(365)]
    )
    # The grading pages show no student's name.
    is_graded_anonymously = models.BooleanField(default=False, db_default=False)

    # Homework. The penalty and the costs are percentages of a problem's points.
    attempts = models.PositiveSmallIntegerField(
        default=3, validators=[MinValueValidator(1), MaxValueValidator(MAX_ATTEMPTS)]
    )
    late_hours = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(365 * 24)])
    late_penalty = models.PositiveSmallIntegerField(default=20, validators=PERCENT_VALIDATORS)
    hints = models.BooleanField(default=False)
    hint_cost = models.PositiveSmallIntegerField(default=10, validators=PERCENT_VALIDATORS)
    walk_through = models.BooleanField(default=False)
    walk_through_cost = models.PositiveSmallIntegerField(default=50, validators=PERCENT_VALIDATORS)

    # Timed quiz. `added_minutes` extends both the time limit and the closing time.
    minutes = models.PositiveSmallIntegerField(
        default=30, validators=[MinValueValidator(1), MaxValueValidator(MAX_MINUTES)]
    )
    added_minutes = models.PositiveIntegerField(default=0)
    # The earliest close for any student, so that minutes added after expiry count from their addition.
    reopened_until = models.DateTimeField(null=True, blank=True)
    # [Unix time, minutes] for each addition behind `reopened_until`, to which extra time is applied.
    time_additions = VersionedJSONField(default=list, blank=True)
    # If set, a student must type it to start the quiz.
    access_code = models.CharField(max_length=40, blank=True)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        ordering = ["due_at", "pk"]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return self.build_url("assignment")

    def build_url(self, name: str, *args: object, **query: str | int) -> str:
        """Return the URL `grading:NAME`, whose arguments are the course's id, this id, and `args`."""
        return reverse(f"grading:{name}", args=[self.course_id, self.pk, *args], query=query)

    @property
    def is_visible(self) -> bool:
        return self.published_at is not None and self.withdrawn_at is None

    @property
    def is_homework(self) -> bool:
        return self.kind == AssignmentType.HOMEWORK

    @property
    def is_quiz(self) -> bool:
        return self.kind == AssignmentType.QUIZ

    @property
    def is_paper(self) -> bool:
        return self.kind == AssignmentType.PAPER

    @property
    def has_shared_keys(self) -> bool:
        version_ids = self.assignment_problems.values_list("version_id", flat=True)
        return any(load_problem_version(version_id).has_shared_key for version_id in version_ids)


class AssignmentProblem(PartRow):
    """A problem of an assignment, or one part of it. The rows of a problem's parts are consecutive.

    Rows that share a `position` form a pool, from which each student gets `pick` problems.
    """

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="assignment_problems")
    position = models.PositiveSmallIntegerField()
    pick = models.PositiveSmallIntegerField(default=1)
    # The version for new problem instances. An existing instance refers to its own version.
    version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+")
    points = models.DecimalField(max_digits=6, decimal_places=2)
    # These two are as in `AnswerType`.
    is_manually_graded = models.BooleanField(default=False)
    expects_online_work = models.BooleanField(default=False, db_default=False)
    # A void problem is excluded from both a student's points and their maximum.
    void = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "pk"]

    def __str__(self) -> str:
        return f"{self.problem.title}, part ({self.part_letter})" if self.part else self.problem.title

    @property
    def problem(self) -> Problem:
        """The part that this row is for. Its `root` is the whole problem."""
        return load_part(self.version_id, self.step_parts, self.part)

    def load_parts(self) -> list[AssignmentProblem]:
        """Return the rows of every part of this row's problem, in order, including this row itself."""
        if not self.part:
            return [self]
        pool = AssignmentProblem.objects.filter(assignment=self.assignment_id, position=self.position)
        parts = next(parts for parts in group_parts(pool) if self in parts)
        return [self if part == self else part for part in parts]


class SectionSchedule(models.Model):
    """A section's own dates for an assignment. They apply to the section's current members."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="section_schedules")
    section = models.ForeignKey(Section, models.CASCADE, related_name="schedules", db_index=False)
    opens_at = models.DateTimeField(null=True, blank=True)
    # As on `Assignment`, this excludes added minutes. `calculate_effective_dates` gives the real close.
    due_at = models.DateTimeField(null=True, blank=True)
    added_minutes = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["section", "assignment"], name="unique_section_schedule")
        ]

    def __str__(self) -> str:
        return f"{self.section}: {self.assignment}"


class AuditEntry(models.Model):
    """An entry in an assignment's history: who changed something that affects marks, and when."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, related_name="audit_entries")
    # Set if the entry concerns one student. `text` then omits the name, and the row is erased with the
    # student.
    membership = models.ForeignKey(
        Membership, models.CASCADE, null=True, blank=True, related_name="audit_entries"
    )
    text = models.TextField()
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.text
