"""What a problem page may show of each part of a variant, under that part's policy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

from django.utils import timezone

from bayes_engine import Unreadable, Variant, Verdict
from bayes_engine.answer_types.base import INCORRECT_MESSAGE
from bayes_engine.guidance import Hint, Walkthrough, build_hints, has_walkthrough
from bayes_engine.guidance.disclosure import (
    does_feedback_reveal_key,
    does_solution_reveal_key,
    find_revealing_step,
)
from bayes_engine.guidance.hints import can_show_working
from practice import rules, selectors
from practice.marked_answers import MarkedAnswer
from practice.models import IssuedVariant, Submission
from practice.rules import Policy
from practice.services import SubmissionResult

DOUBLE_CLICK_INTERVAL = timedelta(seconds=3)


@dataclass(frozen=True)
class VariantPresenter:
    """The state of one part after a request. Templates read it and apply no rule of their own."""

    issued_variant: IssuedVariant
    policy: Policy
    submissions: tuple[Submission, ...]
    # The action posted for this part: answer, wait, preview, hint, walk, step, show-step, solution or "".
    action: str = ""
    submission_result: SubmissionResult | None = None
    answer_text: str = ""
    step_text: str = ""
    step_error: str = ""
    # The problem's other parts, which `ProblemPresenter.from_parts` supplies.
    siblings: tuple[VariantPresenter, ...] = ()

    @property
    def variant(self) -> Variant:
        return self.issued_variant.engine_variant

    @cached_property
    def suffix(self) -> str:
        """Ends this part's field names, actions and element ids: "-b", or "" in a one-part problem."""
        return f"-{self.variant.letter}" if self.issued_variant.part else ""

    @property
    def field_name(self) -> str:
        return f"answer{self.suffix}"

    @property
    def is_manually_graded(self) -> bool:
        return self.issued_variant.problem.answer_type.is_manually_graded

    @cached_property
    def is_open(self) -> bool:
        return selectors.can_submit_answer(self.issued_variant, self.submissions, self.policy)

    @cached_property
    def is_finished(self) -> bool:
        return selectors.is_finished(self.issued_variant, self.submissions, self.policy)

    @cached_property
    def is_solved(self) -> bool:
        return self.policy.is_finalized or self._correct_submission is not None

    @cached_property
    def _correct_submission(self) -> Submission | None:
        """The first submission that the current key accepts. After a regrade it need not be the latest."""
        for submission in self.submissions if self.policy.shows_verdicts else ():
            if selectors.get_verdict(self.issued_variant, submission).outcome == "right":
                return submission
        return None

    @property
    def is_key_disclosed(self) -> bool:
        """Whether the part can never reopen, so that its key needs no protection."""
        return self.is_solved or self.issued_variant.solution_shown

    @cached_property
    def closed_parts(self) -> frozenset[str]:
        """The names of the other parts that are finished. The deadline closes none: it can be extended."""
        return frozenset(part.issued_variant.part for part in self.siblings if part.is_finished)

    @cached_property
    def earlier_parts(self) -> tuple[VariantPresenter, ...]:
        """The parts on whose answers this part depends."""
        names = {part.name for part in self.issued_variant.problem.earlier_parts}
        return tuple(part for part in self.siblings if part.issued_variant.part in names)

    @property
    def _are_earlier_parts_closed(self) -> bool:
        return not self.siblings or can_show_working(self.variant, self.closed_parts)

    @property
    def has_unchecked_text(self) -> bool:
        """Whether the part is open, and its input holds an answer that has not been submitted."""
        text = self.answer_text.strip()
        return bool(text) and self.is_open and all(text != other.text.strip() for other in self.submissions)

    @cached_property
    def awaited_parts(self) -> tuple[Variant, ...]:
        """The earlier parts to check first, so that follow-through can use the student's answers to them.

        The result never depends on whether this part's answer is right, so waiting is no free check.
        """
        return tuple(
            part.variant
            for part in self.earlier_parts
            if part.is_open
            and not part.is_manually_graded
            and (part.has_unchecked_text or not (part.submissions or self.submissions))
        )

    @property
    def must_wait(self) -> bool:
        """Whether the posted answer is left unmarked until `awaited_parts` have been checked."""
        return bool(self.is_open and self.answer_text and self.awaited_parts)

    @property
    def _counted_submission(self) -> Submission | None:
        index = self.policy.retained_attempt_index
        return self._correct_submission if index is None else self.submissions[index]

    @property
    def remaining_attempts(self) -> int:
        return rules.count_remaining_attempts(self.submissions, self.policy)

    @property
    def input_text(self) -> str:
        """The answer input's value: the posted text, even if rejected, else the counted or latest answer."""
        stored = self._counted_submission or (self.submissions[-1] if self.submissions else None)
        # Another tab may have finished a part whose stale text this one posts along with a different part.
        is_stale = self.siblings and self.is_finished and not self.action
        return (not is_stale and self.answer_text) or (stored.text if stored else "")

    @cached_property
    def submission(self) -> Submission | None:
        """The submission whose verdict is shown."""
        if self.action == "wait" or (self.submission_result and not self.submission_result.submission):
            return None
        if self._counted_submission:
            return self._counted_submission
        if self.submission_result:
            return self.submission_result.submission
        return self.submissions[-1] if self.submissions else None

    @cached_property
    def verdict(self) -> Verdict | None:
        if self.submission is None or not self.policy.shows_verdicts:
            return None
        return selectors.get_verdict(self.issued_variant, self.submission)

    @property
    def feedback(self) -> str:
        """The specific feedback on a wrong answer, or "" if there is none that may be shown yet."""
        if (
            self.verdict is None
            or self.verdict.outcome == "right"
            or self.verdict.message == INCORRECT_MESSAGE
        ):
            return ""
        if (
            self.variant.answer_type.feedback_reveals_key
            and self.policy.max_attempts
            and not self.is_finished
        ):
            return ""
        if self.verdict.mistake and not self._are_siblings_released:
            # A part that has only run out of attempts keeps its key hidden, because staff can add attempts.
            hidden = (part.variant for part in self.siblings if not part.is_key_disclosed)
            if does_feedback_reveal_key(self.variant, self.verdict.mistake, hidden):
                # The marks on a table's cells are still shown.
                withheld = self.variant.answer_type.extract_mistake_feedback(self.verdict.message)
                return self.verdict.message.removeprefix(withheld).strip()
        return self.verdict.message

    @property
    def marked_answer(self) -> MarkedAnswer | None:
        if self.submission is None or self.verdict is None:
            return None
        return MarkedAnswer(
            self.issued_variant, self.submission, self.verdict, self.feedback, self.policy.rounding_credit
        )

    @property
    def attempts_summary(self) -> str:
        """The submitted answers, if there are several, and the number of attempts remaining."""
        if self.is_manually_graded:
            return ""
        sentences = []
        if len(self.submissions) > 1:
            sentences.append(
                f"Your answers: {' · '.join(submission.reading for submission in self.submissions)}."
            )
        if self.is_open and (limit := self.policy.max_attempts):
            sentences.append(f"{self.remaining_attempts} of {limit} attempt{'s' * (limit > 1)} left.")
        elif not self.remaining_attempts and not self.is_solved:
            sentences.append("No attempts left.")
        return " ".join(sentences)

    @property
    def needs_focus(self) -> bool:
        """Whether a full page should open at this part's verdict. Help takes the focus by itself."""
        return self.action in ("answer", "wait", "preview")

    @property
    def is_repeat(self) -> bool:
        """Whether to report a repeated answer. The second request of a double click is not reported."""
        if not (self.submission_result and self.submission_result.status == "repeated" and self.submission):
            return False
        return (
            self.submission is not self.submissions[-1]
            or timezone.now() - self.submission.received_at > DOUBLE_CLICK_INTERVAL
        )

    @cached_property
    def hints(self) -> tuple[Hint, ...]:
        return self._all_hints[: self.issued_variant.hints_taken] if self.issued_variant.hints_taken else ()

    @property
    def next_hint_number(self) -> int | None:
        used_count = self.issued_variant.hints_taken
        can_help = self.is_open and self.policy.allows_hints and self._are_earlier_parts_closed
        return used_count + 1 if can_help and used_count < len(self._all_hints) else None

    @property
    def is_help_deferred(self) -> bool:
        """Whether help waits for the earlier parts, whose keys its working would show."""
        offers_help = self.policy.allows_hints or self.policy.allows_walkthrough
        # In graded work a written part stays open until the deadline, so the help would never come.
        is_blocked = self.policy.solution != "on_request" and any(
            part.is_manually_graded for part in self.siblings[: self.issued_variant.part_index]
        )
        return self.is_open and offers_help and not (self._are_earlier_parts_closed or is_blocked)

    @property
    def is_first_with_deferred_help(self) -> bool:
        """Whether this part has the notice about deferred help, which also covers the later parts."""
        earlier_parts = self.siblings[: self.issued_variant.part_index]
        return self.is_help_deferred and sum(not part.is_finished for part in earlier_parts) == 1

    @property
    def shows_working(self) -> bool:
        """Whether the page shows help for this part, which may state the keys of the earlier parts."""
        has_help = self.issued_variant.hints_taken or self.issued_variant.used_walkthrough
        return bool(has_help) and self._are_earlier_parts_closed

    @cached_property
    def _all_hints(self) -> tuple[Hint, ...]:
        return build_hints(self.variant, self.closed_parts)[: self._revealing_step_index]

    @cached_property
    def _revealing_step_index(self) -> int | None:
        """Help stops before this step, which shows the key of an unfinished later part."""
        later_parts = [
            part.variant for part in self.siblings[self.issued_variant.part_index :] if not part.is_finished
        ]
        return find_revealing_step(self.variant, later_parts) if later_parts else None

    @property
    def can_start_walkthrough(self) -> bool:
        return (
            self.is_open
            and self.policy.allows_walkthrough
            and not self.issued_variant.used_walkthrough
            and has_walkthrough(self.variant, self.closed_parts)
            and self._revealing_step_index in (None, len(self.variant.problem.steps) - 1)
        )

    @cached_property
    def walkthrough(self) -> Walkthrough | None:
        if self.issued_variant.step_entries is None or not self._are_earlier_parts_closed:
            return None
        try:
            return Walkthrough(self.variant, self.issued_variant.step_entries)
        except Unreadable:
            # A regrade changed the steps, so the stored entries no longer parse.
            return None

    @property
    def is_walkthrough_active(self) -> bool:
        return self.walkthrough is not None and self.is_open and self.policy.allows_walkthrough

    @property
    def is_follow_through(self) -> bool:
        """Whether a wrong answer follows correctly from the student's own walkthrough values."""
        if not (self.walkthrough and self.submission and self.verdict and self.verdict.outcome == "wrong"):
            return False
        return self.walkthrough.is_follow_through(self.variant.parse_answer(self.submission.text))

    @property
    def can_reveal_solution(self) -> bool:
        return self.is_open and self.policy.solution == "on_request" and self._are_earlier_parts_closed

    @cached_property
    def _are_siblings_released(self) -> bool:
        """Whether every other part is finished, under a policy that then shows its solution."""
        return all(part.is_finished and part.policy.solution != "withheld" for part in self.siblings)

    @cached_property
    def shows_solution(self) -> bool:
        """In graded work a solution waits for every part, since it may do the working of another."""
        if self.policy.solution == "withheld" or not self.is_finished:
            return False
        return self._are_siblings_released or (
            self.policy.solution == "on_request"
            and self._are_earlier_parts_closed
            and not does_solution_reveal_key(
                self.variant, (part.variant for part in self.siblings if not part.is_finished)
            )
        )

    @property
    def awaits_written_part(self) -> bool:
        """Whether another part is graded written work, which can be changed until the assignment closes."""
        return self.policy.solution == "when_finished" and any(
            part.is_manually_graded and part.is_open for part in self.siblings
        )

    @property
    def is_solution_deferred(self) -> bool:
        """Whether the solution would be shown, but for another part that is not finished."""
        return self.policy.solution != "withheld" and self.is_finished and not self.shows_solution


@dataclass(frozen=True)
class ProblemPresenter:
    """The state of a problem page after one request. A problem without parts has one item in `parts`."""

    parts: Sequence[VariantPresenter]

    @classmethod
    def from_parts(cls, parts: Iterable[VariantPresenter]) -> ProblemPresenter:
        """Return the page for `parts`, each linked to the others, with no properties cached."""
        copies = [replace(part, siblings=()) for part in parts]
        if len(copies) == 1:
            return cls(copies)
        return cls(
            [replace(part, siblings=tuple(other for other in copies if other is not part)) for part in copies]
        )

    def replace_part(self, updated: VariantPresenter) -> ProblemPresenter:
        """Return the page with `updated` in place of the part that has its variant."""
        return self.from_parts(
            updated if part.issued_variant is updated.issued_variant else part for part in self.parts
        )

    @property
    def issued_variant(self) -> IssuedVariant:
        """The first part's row, which identifies the problem."""
        return self.parts[0].issued_variant

    @property
    def has_parts(self) -> bool:
        return bool(self.issued_variant.part)

    @cached_property
    def active_part(self) -> VariantPresenter | None:
        """The part for which an action was posted."""
        return next((part for part in self.parts if part.action), None)

    @property
    def is_open(self) -> bool:
        return any(part.is_open for part in self.parts)

    @property
    def shows_solution(self) -> bool:
        """Whether every part's solution is shown, and with them the closing text and figures."""
        return all(part.shows_solution for part in self.parts)

    @property
    def has_closed_active_part(self) -> bool:
        """Whether the request may have changed what the other parts may show."""
        return self.active_part is not None and not self.active_part.is_open
