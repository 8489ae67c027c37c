"""How often a practice walkthrough confirms a graded answer whose step values are typed into it."""

from collections.abc import Iterator, Sequence
from statistics import mean

from bayes_engine import Problem, Unreadable, Variant, VariantPartition, bank
from bayes_engine.formulas.values import Value, as_vector
from bayes_engine.guidance import Walkthrough, has_walkthrough

GRADED_COUNT = 10
PRACTICE_COUNT = 100
MAX_PAIR_RATE = 0.01
PARTITION_SECRET = "benchmark"


def format_entry(value: Value) -> str:
    """Format a step's value as a student types it: whole numbers in full, others to four figures."""
    return ", ".join(f"{item:.0f}" if item.is_integer() else f"{item:.4g}" for item in as_vector(value))


def list_walkthrough_problems() -> list[Problem]:
    """Return the bank's problems that have a typed answer and a walkthrough."""
    numeric = [
        problem
        for problem in bank().values()
        if problem.answer_type.is_numeric and not (problem.sampler or problem.tolerance)
    ]
    return [problem for problem in numeric if has_walkthrough(problem.draw(0))]


def draw_variants(problem: Problem, count: int, *, graded: bool) -> list[Variant]:
    partition = VariantPartition.from_site_key(PARTITION_SECRET, is_graded=graded)
    return [problem.draw(2 * seed + graded, partition) for seed in range(count)]


def _generate_entry_lists(graded: Variant) -> Iterator[Sequence[str | None]]:
    """Yield every step value of `graded`; then only those that the rest of the solution reads."""
    names = Walkthrough(graded).step_names
    yield [format_entry(graded.scope[name]) for name in names]
    read_later = set().union(
        *(step.names for name, step in graded.problem.step_sequence.formulas if name not in names)
    )
    if not read_later.issuperset(names):
        yield [format_entry(graded.scope[name]) if name in read_later else None for name in names]


def is_answer_confirmed(practice: Variant, graded: Variant) -> bool:
    """Whether the walkthrough of `practice` says that the answer to `graded` follows correctly."""
    verdict = practice.mark(graded.answer)
    # Equal keys are a coincidence that needs no walkthrough, and tables of two sizes cannot be compared.
    if verdict.outcome == "right" or (reading := verdict.reading) is None:
        return False
    for entries in _generate_entry_lists(graded):
        try:
            if Walkthrough(practice, entries).is_follow_through(reading):
                return True
        except Unreadable:
            continue  # A list step has a different length in the two variants.
    return False


def main() -> int:
    rows = []
    print(f"{'Problem':28} {'pairs':>7} {'best of ' + str(PRACTICE_COUNT):>12} {'equal key':>10}")
    for problem in list_walkthrough_problems():
        graded = draw_variants(problem, GRADED_COUNT, graded=True)
        practice = draw_variants(problem, PRACTICE_COUNT, graded=False)
        confirmed = [[is_answer_confirmed(variant, homework) for variant in practice] for homework in graded]
        has_equal_key = [
            any(variant.mark(homework.answer).outcome == "right" for variant in practice)
            for homework in graded
        ]
        rows.append((mean(map(mean, confirmed)), mean(map(any, confirmed)), mean(has_equal_key)))
        print(f"{problem.slug:28} {rows[-1][0]:7.1%} {rows[-1][1]:12.0%} {rows[-1][2]:10.0%}", flush=True)
    pair_rate, best_rate, equal_key_rate = map(mean, zip(*rows, strict=True))
    print(f"{'Mean':28} {pair_rate:7.2%} {best_rate:12.1%} {equal_key_rate:10.1%}")
    for threshold in (0, 0.05, 0.25):
        count = sum(row[0] > threshold for row in rows)
        print(f"{count} of {len(rows)} problems confirm more than {threshold:.0%} of pairs")
    print(f"Target: a mean of at most {MAX_PAIR_RATE:.0%} of pairs")
    return int(pair_rate > MAX_PAIR_RATE)
