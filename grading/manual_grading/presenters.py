"""The values that the page of one student's work shows for each problem, part and attempt."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from bayes_engine import Variant, Verdict
from grading.feedback.grades import GradePresenter, load_grade_presenters, load_written_work
from grading.manual_grading.forms import OverrideForm
from grading.manual_grading.selectors import get_submissions_by_variant, restore_original_variant
from grading.models import Assignment, AssignmentInstance, ProblemInstance, RegradeChange, WrittenSubmission
from grading.rules.scoring import ZERO, ProblemScore, Score
from grading.scanned_work.presenters import PaperPart, ScannedPaper
from practice.models import Submission
from practice.selectors import get_verdict


def _describe_accepted_answers(variant: Variant) -> str:
    """Give full precision, because disputes are often about a boundary. Such long ranges must wrap."""
    return variant.describe_accepted_answers(full_precision=True).replace("\xa0", " ")


@dataclass(frozen=True)
class FollowThroughDetails:
    """What a part accepts, given a student's answers to earlier parts."""

    # The letter and text of each answer to a part that this one depends on.
    earlier_answers: Sequence[tuple[str, str]]
    # The part as recomputed from those answers. There is one variant for each way of carrying them.
    variants: Sequence[Variant]

    @property
    def keys(self) -> list[tuple[str, str]]:
        """The distinct recomputed keys as Markdown, each with its accepted answers."""
        pairs = ((variant.answer, _describe_accepted_answers(variant)) for variant in self.variants)
        return list(dict.fromkeys(pairs))


@dataclass(frozen=True)
class AttemptDetails:
    """A submission to the part `variant`, with its verdict under the current key."""

    variant: Variant
    submission: Submission
    verdict: Verdict

    @cached_property
    def follow_through(self) -> FollowThroughDetails | None:
        """None if the answer matches the true key, or if no earlier answer changes the key."""
        texts = self.submission.earlier_answers
        if not texts or (self.verdict.outcome == "right" and not self.verdict.is_follow_through):
            return None
        true_key = self.variant.answer, _describe_accepted_answers(self.variant)
        variants = [
            variant
            for variant in self.variant.list_carried_variants(texts)
            if (variant.answer, _describe_accepted_answers(variant)) != true_key
        ]
        if not variants:
            return None
        earlier_answers = [
            (part.letter, texts[part.name])
            for part in self.variant.problem.earlier_parts
            if part.name in texts
        ]
        return FollowThroughDetails(earlier_answers, variants)


@dataclass(frozen=True)
class PartDetails:
    """One problem instance on the page. `form` is None if it is void for the student."""

    problem_instance: ProblemInstance
    score: ProblemScore
    attempts: Sequence[AttemptDetails]
    # The variant as it was first shown, if a regrade has changed its question.
    original: Variant | None
    written_submission: WrittenSubmission | None
    grades: Sequence[GradePresenter]
    paper_part: PaperPart
    form: OverrideForm | None = None

    @property
    def can_be_graded(self) -> bool:
        """Whether it has a rubric grade, or has work or an imperfect answer that one could be given to."""
        assignment = self.problem_instance.assignment_instance.assignment
        is_imperfect = self.attempts and not self.score.solved
        needs_grade = assignment.is_paper or self.score.is_awaiting_mark(assignment)
        return bool(
            self.grades
            or self.written_submission
            or is_imperfect
            or (needs_grade and not self.paper_part.answer)
        )

    @property
    def is_scan_changed(self) -> bool:
        return any(shown.grade.is_of_other_scan(self.problem_instance) for shown in self.grades)

    @property
    def accepted_ranges(self) -> str:
        return _describe_accepted_answers(self.problem_instance.variant.engine_variant)

    @property
    def unmarked_draft(self) -> str:
        """The saved quiz draft if it differs from the last submission, or an empty string."""
        draft = self.problem_instance.draft
        last_answer = self.attempts[-1].submission.text if self.attempts else ""
        is_written = self.score.assignment_problem.is_manually_graded
        return draft if draft.strip() and draft != last_answer and not is_written else ""


def load_part_details(
    assignment: Assignment,
    instance: AssignmentInstance,
    score: Score,
    regrade_changes: Sequence[RegradeChange],
) -> list[PartDetails]:
    """Return the details of each row of `instance`, without forms. `score` is the student's."""
    rows = instance.problem_instances.select_related("variant").prefetch_related("late_entries")
    problem_instances = list(rows.order_by("number"))
    submissions, written_work = get_submissions_by_variant(instance), load_written_work(problem_instances)
    grades = load_grade_presenters(assignment, instance, problem_instances, score)
    paper = ScannedPaper(assignment, instance)
    return [
        PartDetails(
            row,
            problem_score,
            [
                AttemptDetails(row.variant.engine_variant, submission, get_verdict(row.variant, submission))
                for submission in submissions[row.variant_id]
            ],
            restore_original_variant(row, regrade_changes),
            written_work.get(row.pk),
            grades.get(row.pk, ()),
            PaperPart(paper, row),
        )
        for row, problem_score in zip(problem_instances, score.problems, strict=True)
    ]


@dataclass(frozen=True)
class ProblemDetails:
    """One problem on the page, with one entry of `parts` if it has no parts."""

    parts: Sequence[PartDetails]

    @property
    def first_instance(self) -> ProblemInstance:
        return self.parts[0].problem_instance

    @property
    def has_parts(self) -> bool:
        return len(self.parts) > 1

    @property
    def points(self) -> Decimal:
        return sum((part.score.points for part in self.parts), ZERO)

    @property
    def possible(self) -> Decimal:
        rows = (part.score.assignment_problem for part in self.parts)
        return sum((row.points for row in rows if not row.void), ZERO)

    @property
    def original_scenario(self) -> Variant | None:
        """A part as it was first shown, if a regrade has changed the scenario."""
        original = self.parts[0].original
        is_changed = original and original.scenario != self.first_instance.variant.engine_variant.scenario
        return original if is_changed else None
