"""A simulation: does "Continue" teach more than the same number of problems in random order?

The simulated students do not learn as the scheduler assumes (discounted Beta evidence, FSRS memory).
Three models are tried, and the result is printed whatever it is. It says nothing about real students.
"""

import math
import random
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bayes_engine import bank
from bayes_engine.learning_path import load_learning_path
from practice.tutor.rules import MasteryState, ProblemProfile, VariantResult, choose_next_problem

STUDENT_COUNT = 40
SESSION_COUNT = 16
DAYS_BETWEEN_SESSIONS = 3
PROBLEMS_PER_SESSION = 12
DAYS_TO_EXAM = 7
START = datetime(2027, 2, 1, 9, tzinfo=UTC)


@dataclass(frozen=True)
class LearningModel:
    """Skill is the log-odds of success. It increases with practice and decays with time."""

    name: str
    half_life_days: float
    # The fraction of a gain that transfers to the topic's other problems.
    transfer: float
    # Whether the gain is greatest for problems of intermediate difficulty.
    needs_readiness: bool


MODELS = (
    LearningModel("no forgetting, no transfer", math.inf, 0.0, needs_readiness=False),
    LearningModel("forgetting and transfer", 30, 0.04, needs_readiness=False),
    LearningModel("forgetting, transfer and readiness", 30, 0.04, needs_readiness=True),
)


class SimulatedStudent:
    def __init__(self, model: LearningModel, profiles: Mapping[str, ProblemProfile], seed: int) -> None:
        self.model, self.profiles, self.rng = model, profiles, random.Random(seed)
        ability = {
            topic: self.rng.gauss(0, 1) for topic in sorted({profile.topic for profile in profiles.values()})
        }
        self.base = {
            slug: ability[profile.topic] + 0.5 - 0.8 * profile.level + self.rng.gauss(0, 0.7)
            for slug, profile in profiles.items()
        }
        self.gain = dict.fromkeys(profiles, 0.0)

    def get_success_probability(self, slug: str) -> float:
        return 1 / (1 + math.exp(-self.base[slug] - self.gain[slug]))

    def apply_forgetting(self, days: float) -> None:
        retention = 0.5 ** (days / self.model.half_life_days)
        self.gain = {slug: gain * retention for slug, gain in self.gain.items()}

    def simulate_attempt(self, slug: str, now: datetime) -> VariantResult:
        profile, probability = self.profiles[slug], self.get_success_probability(slug)
        gain = 0.3 + 3 * probability * (1 - probability) if self.model.needs_readiness else 0.9
        for other in self.profiles.values():
            if other.topic == profile.topic:
                self.gain[other.slug] += gain if other is profile else gain * self.model.transfer
        if self.rng.random() < probability:
            return VariantResult(slug, now, "right")
        has_named_mistake = profile.mistakes and self.rng.random() < 0.5
        return VariantResult(
            slug,
            now,
            "wrong",
            frozenset([self.rng.choice(sorted(profile.mistakes))] if has_named_mistake else []),
        )


def choose_by_tutor(state: MasteryState, now: datetime, _: random.Random) -> str:
    recommendation = choose_next_problem(state, now, state.profiles)
    assert recommendation is not None
    return recommendation.slug


def choose_at_random(state: MasteryState, _: datetime, rng: random.Random) -> str:
    return rng.choice(list(state.profiles))


def simulate_exam_score(
    student: SimulatedStudent,
    choose_problem: Callable[[MasteryState, datetime, random.Random], str],
    seed: int,
) -> float:
    """Return the expected score over all problems, `DAYS_TO_EXAM` days after the last session."""
    state, rng = MasteryState(student.profiles), random.Random(-seed)
    for session_index in range(SESSION_COUNT):
        student.apply_forgetting(DAYS_BETWEEN_SESSIONS)
        for problem_index in range(PROBLEMS_PER_SESSION):
            now = START + timedelta(days=session_index * DAYS_BETWEEN_SESSIONS, minutes=4 * problem_index)
            state.record_result(student.simulate_attempt(choose_problem(state, now, rng), now))
    student.apply_forgetting(DAYS_TO_EXAM)
    return statistics.fmean(map(student.get_success_probability, student.profiles))


def main() -> int:
    profiles = {
        slug: ProblemProfile.from_problem(bank()[slug])
        for slug in load_learning_path()
        if slug in bank() and not bank()[slug].answer_type.is_manually_graded
    }
    print(
        f"Simulation: {STUDENT_COUNT} students per model, {SESSION_COUNT} sessions of "
        f"{PROBLEMS_PER_SESSION} variants, {len(profiles)} problems, an exam {DAYS_TO_EXAM} days later."
    )
    for model in MODELS:
        tutored, shuffled = (
            [
                simulate_exam_score(SimulatedStudent(model, profiles, seed), choose_problem, seed)
                for seed in range(1, STUDENT_COUNT + 1)
            ]
            for choose_problem in (choose_by_tutor, choose_at_random)
        )
        differences = [
            100 * (tutored_score - shuffled_score)
            for tutored_score, shuffled_score in zip(tutored, shuffled, strict=True)
        ]
        mean, baseline = statistics.fmean(tutored), statistics.fmean(shuffled)
        error = statistics.stdev(differences) / math.sqrt(STUDENT_COUNT)
        print(
            f"{model.name}: Continue {mean:.1%}, random {baseline:.1%}, ratio {mean / baseline:.2f} "
            f"({statistics.fmean(differences):+.1f} points, standard error {error:.1f})"
        )
    return 0
