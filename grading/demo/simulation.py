"""Simulates students' answers, which are marked by the real marking code."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import groupby
from operator import attrgetter
from random import Random

from courses.models import Membership
from grading.models import Assignment, AssignmentInstance, ProblemInstance
from grading.rules.scoring import calculate_max_attempts
from practice.models import IssuedVariant, ProblemVersion, Submission
from practice.selectors import get_practice_problems, mark_answer
from practice.services import BATCH_SIZE, build_submission, draw_issued_variants, save_issued_variants


class StudentSimulator:
    """Creates submissions. `skills` maps each student to their probability of solving a level 1 problem."""

    def __init__(self, skills: Mapping[Membership, float], rng: Random) -> None:
        self.skills, self.rng = skills, rng

    def simulate_assignment(
        self,
        assignment: Assignment,
        students: list[Membership],
        start_time: datetime,
        completion_rate: float = 1,
    ) -> None:
        """Make `students` answer each problem with probability `completion_rate`, from `start_time`."""
        students_by_id = {student.pk: student for student in students}
        assignment_instances = AssignmentInstance.objects.filter(
            assignment=assignment, membership__in=students
        )
        assignment_instances.update(
            started_at=start_time,
            marked_at=start_time + timedelta(minutes=20) if assignment.is_quiz else None,
        )
        problem_instances = ProblemInstance.objects.filter(
            assignment_instance__in=assignment_instances, assignment_problem__is_manually_graded=False
        )
        submissions = []
        rows = problem_instances.select_related("variant", "assignment_instance").order_by("pk").iterator()
        for _, parts in groupby(rows, attrgetter("assignment_instance_id", "problem_number")):
            answers: dict[str, str] = {}
            for instance in parts:
                if self.rng.random() >= completion_rate:
                    break
                submissions += self._build_submissions(
                    instance.variant,
                    students_by_id[instance.assignment_instance.membership_id],
                    start_time + timedelta(minutes=instance.number),
                    1 if assignment.is_quiz else calculate_max_attempts(assignment, instance.variant),
                    assignment.is_homework,
                    answers,
                )
        Submission.objects.bulk_create(submissions, batch_size=BATCH_SIZE)
        if assignment.is_quiz:
            problem_instances.update(is_draft_locked=True)

    def simulate_practice(self, student: Membership, slugs: list[str], count: int, until: datetime) -> None:
        """Make `student` answer `count` problems, following `slugs`, in the four weeks before `until`."""
        rows, submissions = [], []
        for index in range(count):
            slug = slugs[min(index * len(slugs) // count + self.rng.randrange(2), len(slugs) - 1)]
            version = ProblemVersion.from_problem(get_practice_problems(None)[slug])
            answers: dict[str, str] = {}
            for row in draw_issued_variants(version, graded=False, owner_id=student.user_id):
                row.issued_at = until - timedelta(days=28) * (count - index) / count
                rows.append(row)
                start_time = row.issued_at + timedelta(minutes=3 * (row.part_index + 1))
                submissions += self._build_submissions(row, student, start_time, 3, True, answers)
        save_issued_variants(rows)
        Submission.objects.bulk_create(submissions)

    def simulate_entry(self, issued_variant: IssuedVariant, student: Membership) -> str:
        """Return the text of one attempt by `student`, without storing it."""
        submissions = self._build_submissions(issued_variant, student, issued_variant.issued_at, 1, False, {})
        return submissions[0].text if submissions else ""

    def _build_submissions(
        self,
        issued_variant: IssuedVariant,
        student: Membership,
        start_time: datetime,
        max_attempts: int,
        is_verdict_shown: bool,
        answers: dict[str, str],
    ) -> list[Submission]:
        """Work on from `answers`, the student's answers to the earlier parts, and add this part's to it."""
        variant, submissions = issued_variant.engine_variant, list[Submission]()
        earlier_answers = dict(answers)
        if earlier_answers:
            variant = next(iter(variant.list_carried_variants(earlier_answers)), variant)
        mistake_values = list(variant.mistakes.values())
        success_probability = self.skills[student] ** issued_variant.problem.level
        while len(submissions) < max_attempts and not (
            submissions and (submissions[-1].correct or self.rng.random() < 0.3)
        ):
            value = variant.key
            if mistake_values and self.rng.random() > success_probability:
                # The mistakes that a problem lists first are the commonest.
                value = mistake_values.pop(int(len(mistake_values) * self.rng.random() ** 2))
            text = variant.format_entry(value)
            if not (verdict := mark_answer(issued_variant, text, earlier_answers)).reading:
                break
            answers[issued_variant.part] = text
            submissions.append(
                build_submission(
                    issued_variant,
                    text,
                    verdict,
                    received_at=start_time + timedelta(seconds=50 * len(submissions)),
                    number=len(submissions) + 1,
                    author_id=student.user_id,
                    verdict_shown=is_verdict_shown,
                    earlier_answers=earlier_answers,
                )
            )
        return submissions
