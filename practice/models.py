"""Problem versions, issued variants, submissions, lab runs and course-authored problems."""

import hashlib
import io
import uuid
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from django.conf import settings
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone
from pydantic import TypeAdapter

from bayes_engine import MarkingScheme, Problem, Variant, bank, parse_problem
from bayes_engine.parts import get_part_letter
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.samplers import Settings, chains
from bayes_engine.samplers.chains import Array
from bayes_engine.samplers.report import Report, Selection
from jobs.fields import VersionedJSONField

SETTINGS_JSON = TypeAdapter(Settings)
SELECTION_JSON: TypeAdapter[Selection | None] = TypeAdapter(Selection | None)
REPORT_JSON = TypeAdapter(Report)


class SiteSecrets(models.Model):
    """A single row. The `print` and `export` commands read it without Django, by table and column name."""

    # The HMAC key that partitions each problem's variants into practice and graded. It never changes.
    partition_secret = models.CharField(max_length=64)
    # Identifies the signing key, which all machines must share and which can be rotated.
    signing_key_fingerprint = models.CharField(max_length=64)

    def __str__(self) -> str:
        return "Site secrets"


class StoredFile(models.Model):
    """The immutable content of an image or a data file, identified by its hash. Attachments share it."""

    digest = models.CharField(primary_key=True, max_length=64)
    size = models.PositiveIntegerField()
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.digest

    @classmethod
    def store_content(cls, content: bytes) -> str:
        """Return the digest of `content`, creating its row if necessary."""
        digest = hashlib.sha256(content).hexdigest()
        cls.objects.defer("content").get_or_create(
            digest=digest, defaults={"size": len(content), "content": content}
        )
        return digest


@lru_cache(maxsize=32)
def load_file_content(digest: str) -> bytes:
    """Return the content of the `StoredFile` with this digest, cached per process."""
    return bytes(StoredFile.objects.values_list("content", flat=True).get(digest=digest))


def _load_attachments(attachments: models.QuerySet[Any]) -> dict[str, bytes]:
    return {name: load_file_content(digest) for name, digest in attachments.values_list("name", "file")}


class ProblemVersion(models.Model):
    """A problem's immutable source text and files, identified by their hash. Later edits do not affect it."""

    digest = models.CharField(primary_key=True, max_length=32)
    slug = models.CharField(max_length=100, db_index=True)
    title = models.CharField(max_length=120)
    source = models.TextField()

    def __str__(self) -> str:
        return self.title

    @classmethod
    def from_problem(cls, problem: Problem) -> ProblemVersion:
        """Return the version with the slug, source and files of `problem`, creating the row if necessary."""
        digest = hashlib.sha256(f"{problem.slug}\n{problem.content_signature}".encode()).hexdigest()[:32]
        fields = {"slug": problem.slug, "title": problem.title, "source": problem.source}
        if version := cls.objects.filter(digest=digest).first():
            return version
        with transaction.atomic():
            version, is_new = cls.objects.get_or_create(digest=digest, defaults=fields)
            for name, content in problem.files.items() if is_new else ():
                version.attachments.create(name=name, file_id=StoredFile.store_content(content))
        return version

    @property
    def problem(self) -> Problem:
        return load_problem_version(self.digest)


@lru_cache(maxsize=1024)
def load_problem_version(digest: str) -> Problem:
    """Return the parsed problem of the `ProblemVersion` with this digest, cached per process."""
    slug, source = ProblemVersion.objects.values_list("slug", "source").get(digest=digest)
    if slug in bank() and bank()[slug].source == source:
        return bank()[slug]
    return parse_problem(
        source, slug, files=_load_attachments(VersionAttachment.objects.filter(version=digest))
    )


class VersionAttachment(models.Model):
    """A file that a problem version's source names."""

    version = models.ForeignKey(ProblemVersion, models.CASCADE, related_name="attachments", db_index=False)
    name = models.CharField(max_length=100)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="version_attachments")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "name"], name="unique_version_attachment")]

    def __str__(self) -> str:
        return self.name


@lru_cache(maxsize=4096)
def load_part(digest: str, step_parts: str, name: str) -> Problem:
    """Return the part `name` of a problem version. Raise `ProblemError` if that version has no such part."""
    return load_problem_version(digest).with_step_parts(step_parts).get_part(name)


class PartRow(models.Model):
    """The columns that identify one part of a problem. A problem of one part has the defaults."""

    part = models.CharField(max_length=40, blank=True, default="", db_default="")
    part_index = models.PositiveSmallIntegerField(default=0, db_default=0)
    # The steps that are parts, if the working is graded: see `Problem.with_step_parts`.
    step_parts = models.TextField(blank=True, default="", db_default="")

    class Meta:
        abstract = True

    @staticmethod
    def get_part_fields(part: ProblemDefinition) -> dict[str, Any]:
        """Return the values of these columns for `part`."""
        return {"part": part.name, "part_index": part.part_index, "step_parts": part.root.step_parts}

    @property
    def part_letter(self) -> str:
        return get_part_letter(self.part_index) if self.part else ""


class IssuedVariant(PartRow):
    """The parameters drawn for one person and problem, one part's marking scheme, and the help used on it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    version = models.ForeignKey(ProblemVersion, models.PROTECT, related_name="+")
    # Null for graded variants, which belong to a course membership through a problem instance.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="variants",
        db_index=False,
    )
    graded = models.BooleanField()
    # Shared by the parts of one draw: the id of the first. Null for a problem of one part.
    group_id = models.UUIDField(null=True, blank=True)
    params = VersionedJSONField()
    scheme = VersionedJSONField()
    # Incremented whenever a regrade replaces `version` and `scheme`.
    revision = models.PositiveSmallIntegerField(default=0)
    sampler_output = models.BinaryField(null=True)
    issued_at = models.DateTimeField(default=timezone.now)

    hints_taken = models.PositiveSmallIntegerField(default=0)
    # The text entered for each walkthrough step. Null until the walkthrough is started.
    step_entries = VersionedJSONField(null=True, blank=True)
    solution_shown = models.BooleanField(default=False)
    first_helped_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "issued_at"], name="variant_owner_issued_at_idx"),
            models.Index(
                fields=["group_id"], name="variant_group_idx", condition=models.Q(group_id__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return str(self.id)

    def get_absolute_url(self) -> str:
        return reverse("practice:variant", args=[self.group_id or self.id])

    @property
    def problem(self) -> Problem:
        """The part that this row is for. Its `root` is the whole problem."""
        return load_part(self.version_id, self.step_parts, self.part)

    @cached_property
    def engine_variant(self) -> Variant:
        """The `bayes_engine.Variant` restored from the stored parameters, scheme and sampler output."""
        data = chains.unpack_chains(self.sampler_output) if self.sampler_output else None
        return self.problem.restore_variant(self.params, MarkingScheme.from_json(self.scheme), data)

    def restore_with_scheme(self, version_id: str, scheme: Mapping[str, Any]) -> Variant:
        """Return the variant with these parameters under another problem version and stored `scheme`."""
        return load_part(version_id, self.step_parts, self.part).restore_variant(
            self.params, MarkingScheme.from_json(scheme), self.engine_variant.data
        )

    @property
    def used_walkthrough(self) -> bool:
        return self.step_entries is not None


class Submission(models.Model):
    """One immutable attempt: the text entered, its parsed form and its verdict."""

    variant = models.ForeignKey(IssuedVariant, models.CASCADE, related_name="submissions", db_index=False)
    number = models.PositiveSmallIntegerField()
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="submissions"
    )
    text = models.TextField()
    reading = models.TextField()
    received_at = models.DateTimeField()
    # The variant's revision when this was marked. `selectors.get_verdict` gives the current verdict.
    revision = models.PositiveSmallIntegerField()
    correct = models.BooleanField()
    # These three are as in `Verdict`.
    partial_credit = models.FloatField(default=0.0, db_default=0.0)
    is_follow_through = models.BooleanField(default=False, db_default=False)
    is_rounding_error = models.BooleanField(default=False, db_default=False)
    # The student's answers to earlier parts, by part name, with which this one was marked. Null if none.
    earlier_answers = VersionedJSONField(null=True, blank=True)
    mistake = models.CharField(max_length=60, blank=True)
    feedback = models.TextField()
    verdict_shown = models.BooleanField()
    # The help used before this attempt, for which homework may deduct points.
    hints_taken = models.PositiveSmallIntegerField()
    used_walkthrough = models.BooleanField()

    class Meta:
        # Prevents two concurrent requests from storing the same attempt number.
        constraints = [models.UniqueConstraint(fields=["variant", "number"], name="unique_submission_number")]

    def __str__(self) -> str:
        return self.text

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"Submission {self.pk} is already stored, and a submission is never altered.")
        super().save(*args, **kwargs)


class LabRun(models.Model):
    """A sampler run on a lab target or on a variant's data. A worker stores the report and the draws."""

    excluded_from_backup = models.Q(decides_mark=False)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # A run that decides a mark must remain after its owner's account is deleted.
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="lab_runs")
    target = models.CharField(max_length=40, blank=True)
    variant = models.ForeignKey(IssuedVariant, models.CASCADE, null=True, related_name="lab_runs")
    preset = models.CharField(max_length=40, blank=True)
    number = models.PositiveIntegerField()
    decides_mark = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    stored_settings = VersionedJSONField()
    stored_selection = VersionedJSONField(null=True)
    seed = models.BigIntegerField()
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    stored_report = VersionedJSONField(null=True)
    stored_draws = models.BinaryField(null=True)

    def __str__(self) -> str:
        return f"Run {self.number}"

    @cached_property
    def settings(self) -> Settings:
        return SETTINGS_JSON.validate_python(self.stored_settings)

    @cached_property
    def selection(self) -> Selection | None:
        return SELECTION_JSON.validate_python(self.stored_selection)

    @cached_property
    def report(self) -> Report | None:
        return REPORT_JSON.validate_python(self.stored_report) if self.stored_report else None

    @property
    def draws(self) -> Array:
        assert self.stored_draws is not None
        draws: Array = np.load(io.BytesIO(self.stored_draws)).astype(float)
        return draws

    @staticmethod
    def pack_draws(draws: Array) -> bytes:
        """Serialize `draws` as float32, which halves the row and is far finer than the Monte Carlo error."""
        buffer = io.BytesIO()
        np.save(buffer, draws.astype(np.float32))
        return buffer.getvalue()


class PregeneratedVariant(models.Model):
    """A graded variant that was drawn in advance and has not been assigned to a student yet."""

    variant = models.OneToOneField(
        IssuedVariant, models.CASCADE, primary_key=True, related_name="pregenerated_variant"
    )
    version = models.ForeignKey(ProblemVersion, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return str(self.pk)


class CourseProblem(models.Model):
    """A problem written by a course's staff.

    A draft is visible only to staff. A published problem can be assigned; a released one can be practised.
    """

    course = models.ForeignKey("courses.Course", models.CASCADE, related_name="problems", db_index=False)
    # Ends in the primary key of the original row, which makes it unique. Course copies keep it.
    slug = models.CharField(max_length=60)
    title = models.CharField(max_length=120)
    last_number = models.PositiveIntegerField(default=0)
    published = models.ForeignKey(ProblemVersion, models.PROTECT, null=True, related_name="+")
    published_number = models.PositiveIntegerField(null=True)
    # The revision most recently requested for publication. Checks can finish in any order.
    requested_number = models.PositiveIntegerField(null=True)
    released = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "slug"], name="unique_course_problem_slug")]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("practice:edit-problem", args=[self.course_id, self.slug])

    @property
    def is_fixed(self) -> bool:
        """Whether the published version is the same for every student."""
        return self.published_id is not None and load_problem_version(self.published_id).is_fixed

    @property
    def has_shared_key(self) -> bool:
        """Whether students share a key of the published version, so that practice can withhold it."""
        return self.published_id is not None and load_problem_version(self.published_id).has_shared_key

    @property
    def latest_revision(self) -> Revision:
        return self.revisions.get(number=self.last_number)


class Revision(models.Model):
    """One immutable saved text, which need not be a valid problem. Pages call it a version."""

    problem = models.ForeignKey(CourseProblem, models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    source = models.TextField()
    note = models.CharField(max_length=200, blank=True)
    # The number of the revision that the author was editing.
    based_on = models.PositiveIntegerField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    saved_at = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    findings = VersionedJSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["problem", "number"], name="unique_revision_number")]

    def __str__(self) -> str:
        return f"Version {self.number}"

    def get_absolute_url(self) -> str:
        return reverse("practice:revision", args=[self.problem.course_id, self.problem.slug, self.number])

    @property
    def has_edit_conflict(self) -> bool:
        """Whether another revision was saved while this one was being edited."""
        return self.based_on < self.number - 1

    def load_files(self) -> dict[str, bytes]:
        """Return the content of each attached file by name. An unsaved revision has none."""
        return _load_attachments(self.attachments.order_by("name")) if self.pk else {}


class RevisionAttachment(models.Model):
    """A file that is attached to a revision, whether or not its source names it."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="attachments", db_index=False)
    name = models.CharField(max_length=100)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="revision_attachments")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["revision", "name"], name="unique_revision_attachment")
        ]

    def __str__(self) -> str:
        return self.name
