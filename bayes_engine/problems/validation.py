"""Validates a problem file before any draw: which fields it has, and which names each formula uses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from bayes_engine.answer_types import ANSWER_TYPES, AnswerType, is_manually_graded
from bayes_engine.errors import ProblemError, SourceLocation
from bayes_engine.formulas.compiler import CONSTANTS, suggest_name
from bayes_engine.formulas.formula import Formula
from bayes_engine.formulas.functions.registry import FUNCTIONS
from bayes_engine.problem_format.definition import OPTIONS, STORY, ProblemDefinition
from bayes_engine.problem_format.elements import Story
from bayes_engine.problem_format.figures import AXIS
from bayes_engine.problem_format.spec import PARTS_KIND, PartSpec, ProblemSpec, StepSpec

_RESERVED_NAMES = (STORY, OPTIONS, AXIS, *CONSTANTS)


def _require_condition(condition: object, location: SourceLocation, cause: str) -> None:
    if not condition:
        raise ProblemError(location, cause)


def _require_distinct_names(names: Iterable[str], location: SourceLocation) -> None:
    for name, count in Counter(names).items():
        _require_condition(count == 1, location, f"the name {name} is defined twice")


def _get_answer_type(kind: str, location: SourceLocation) -> AnswerType:
    kinds = [name for name in ANSWER_TYPES if name != PARTS_KIND]
    if kind not in kinds:
        *others, last = map(repr, kinds)
        raise ProblemError(location, f"should be {', '.join(others)} or {last}")
    return ANSWER_TYPES[kind]


def _has_only_text_steps(part: PartSpec, step_names: Sequence[str | None]) -> bool:
    """Return whether a person marks `part`, and it names none of `step_names` as its last step."""
    is_keyless = bool(part.rubric) or is_manually_graded(part.answer)
    return is_keyless and not part.answer.step and part.name not in step_names


def _count_part_steps(parts: Sequence[PartSpec], steps: Sequence[StepSpec], location: SourceLocation) -> int:
    """Return how many of `steps`, those after the previous part's, are the solution of `parts[0]`."""
    part, names = parts[0], [step.name for step in steps]
    key_step = part.answer.step or part.name
    if key_step in names:
        return names.index(key_step) + 1
    if _has_only_text_steps(part, names):
        if names[:1] != [None]:
            cause = "has no model answer; after the previous part's steps, add a [[step]] with only show"
            raise ProblemError(location, cause)
        if parts[1:] and _has_only_text_steps(parts[1], names):
            return 1
        return next((index for index, name in enumerate(names) if name), len(names))
    cause = (
        f"must name the step that is this part's key, after the previous part's, and {key_step} is not one"
        f"{suggest_name(key_step, filter(None, names))}"
    )
    raise ProblemError(location / "answer" / "step", cause)


def split_spec(spec: ProblemSpec, root: SourceLocation) -> list[ProblemSpec]:
    """Return each part of `spec` as a problem of one answer, with its own steps and no routes or mistakes.

    Raise `ProblemError` unless the parts' keys are steps in the same order, and end with the last step.
    """
    part_specs, steps = [], spec.step
    for index, part in enumerate(spec.part):
        step_count = _count_part_steps(spec.part[index:], steps, root / "part" / index)
        own_fields = {name: getattr(part, name) for name in ("question", "answer", "option", "rubric")}
        update = own_fields | {"step": steps[:step_count], "part": [], "route": [], "mistake": []}
        part_specs.append(spec.model_copy(update=update))
        steps = steps[step_count:]
    _require_condition(
        not steps,
        root / "step" / (len(spec.step) - len(steps)),
        "comes after the last part's key; move it before that step, or into closing",
    )
    return part_specs


def _validate_answer(
    spec: ProblemSpec, location: SourceLocation, step_locations: Iterator[SourceLocation]
) -> None:
    """Validate a problem of one answer, or one part. This consumes one of `step_locations` for each step."""
    answer, answer_type = spec.answer, _get_answer_type(spec.answer.kind, location / "answer" / "kind")
    _require_condition(
        None in (answer.figures, answer.decimals), location / "answer", "give figures or decimals, not both"
    )
    answer_type.validate_spec(spec, location)
    _require_distinct_names((option.id for option in spec.option), location / "option")
    for step, step_location in zip(spec.step, step_locations, strict=False):
        _require_condition(
            (step.name is None) == (step.value is None),
            step_location,
            "give both a name and a value, or neither",
        )
    _require_condition(
        answer_type.is_manually_graded or spec.step[-1].value,
        location / "step",
        "the last step needs a value: it is the key",
    )


def validate_structure(spec: ProblemSpec, root: SourceLocation) -> None:
    """Raise `ProblemError` if the fields of `spec` conflict with each other or with an answer type."""
    step_locations = (root / "step" / index for index in range(len(spec.step)))
    if spec.part:
        for name in spec.model_fields_set & {"answer", "option", "rubric"}:
            raise ProblemError(root / name, "belongs in a [[part]], because this problem has parts")
        _require_condition(
            "challenge" not in spec.sampler, root / "part", "a tuning challenge cannot have parts"
        )
        _require_distinct_names((part.name for part in spec.part), root / "part")
        for index, part_spec in enumerate(split_spec(spec, root)):
            _validate_answer(part_spec, root / "part" / index, step_locations)
    else:
        _require_condition("answer" in spec.model_fields_set, root / "answer", "is missing")
        _require_condition(
            spec.answer.step in (None, spec.step[-1].name), root / "answer" / "step", "must be the last step"
        )
        _validate_answer(spec, root, step_locations)
    _require_distinct_names((story.name for story in spec.story), root / "story")
    for index, story in enumerate(spec.story):
        _require_condition(
            len(story.model_extra or ()) <= 40, root / "story" / index, "may have at most 40 words"
        )
        for name in story.draw.keys() - spec.draw.keys():
            raise ProblemError(
                root / "story" / index / "draw" / name, "must also be in [draw], which sets the order"
            )


def list_defined_names(spec: ProblemSpec) -> set[str]:
    """Return the names that are reserved, or that `spec` defines outside its data files."""
    story_words = (name for story in spec.story for name in story.model_extra or ())
    step_names = (step.name for step in spec.step if step.name)
    return {*_RESERVED_NAMES, *spec.draw, *spec.sampler, *spec.words, *story_words, *step_names}


def resolve_word_dependencies(story: Story, location: SourceLocation) -> dict[str, frozenset[str]]:
    """Map each word of `story` to every name that it uses, directly or through other words.

    Raise `ProblemError` at `location` if the words form a cycle.
    """
    graph = {name: word.names & story.words.keys() for name, word in story.words.items()}
    dependencies: dict[str, frozenset[str]] = {}
    try:
        for name in TopologicalSorter(graph).static_order():
            dependencies[name] = collect_dependencies(story.words[name], dependencies)
    except CycleError as error:
        raise ProblemError(
            location, f"words depend on each other in a cycle: {', '.join(error.args[1])}"
        ) from None
    return dependencies


def collect_dependencies(formula: Formula, word_dependencies: Mapping[str, frozenset[str]]) -> frozenset[str]:
    """Return the names that `formula` uses, directly or through words."""
    return formula.names.union(*(word_dependencies.get(name, ()) for name in formula.names))


def _validate_formula(formula: Formula | None, known_names: set[str], allow_random: bool = False) -> None:
    if formula is None:
        return
    formula.require_names(known_names)
    for name in formula.functions:
        if FUNCTIONS[name].is_random and not allow_random:
            raise ProblemError(formula.location, f"{name} is random, so it belongs in [draw]")


def _validate_sequence(
    formulas: Iterable[tuple[str, Formula]], known_names: set[str], allow_random: bool = False
) -> set[str]:
    """Validate `formulas`, each of which may use the earlier ones.

    Return `known_names` with their names added.
    """
    known_names = set(known_names)
    for name, formula in formulas:
        _validate_formula(formula, known_names, allow_random)
        known_names.add(name)
    return known_names


def _iter_part_texts(part: ProblemDefinition) -> Iterator[tuple[Formula, set[str]]]:
    """Yield each text that belongs to one answer, with the names of the steps that it must not use."""
    siblings = part.root.parts
    earlier_steps = set[str]().union(*(other.stated_steps for other in siblings[: part.part_index]))
    later_keys = {name for other in siblings[part.part_index + 1 :] for name in other.stated_steps}
    # A later answer may list this part's key or an earlier one, as in `Beta(a_after, b_after)`.
    later_keys -= {part.key_step} | earlier_steps
    open_keys = {part.key_step} | later_keys
    hidden = open_keys | earlier_steps
    hidden_in_question = set(part.all_steps.names) if ANSWER_TYPES[part.kind].is_numeric else hidden
    yield from ((text, hidden_in_question) for text in (part.question, part.label))
    # The working is withheld while an earlier part is open, so it may use that part's key.
    for step in part.steps:
        yield from ((step.ask, hidden), (step.show, later_keys if step is part.steps[-1] else open_keys))
    for option in part.options.values():
        yield from ((option.text, hidden), (option.feedback, hidden))
    hidden_with_columns = hidden | set(part.table.step_names)
    yield from ((formula, hidden_with_columns) for formula in part.table.iter_formulas())
    yield from ((mistake.feedback, hidden_with_columns) for mistake in part.mistakes if mistake.feedback)
    yield from ((text, later_keys) for _, text in part.rubric)


def _iter_texts_with_hidden_steps(problem: ProblemDefinition) -> Iterator[tuple[Formula, set[str]]]:
    """Yield each text of `problem`, with the names of the steps that it must not use."""
    for part in problem.parts:
        yield from _iter_part_texts(part)
    if problem.has_parts:
        yield problem.question, set(problem.all_steps.names)
    yield problem.closing, set()
    key_steps = {part.key_step for part in problem.parts}
    for figure in problem.figures.values():
        yield from (
            (formula, key_steps if figure.spec.place == "question" else set())
            for formula in figure.iter_formulas()
        )


def _validate_columns(problem: ProblemDefinition) -> None:
    columns, step_names = problem.table.columns, problem.step_sequence.names
    location = problem.table.location / "columns"
    for index, column in enumerate(columns):
        if column.step and column.step not in step_names:
            cause = f"{column.step} is not a step up to the key{suggest_name(column.step, step_names)}"
            raise ProblemError(location / index / "step", cause)
    if columns and step_names[-1] not in problem.table.step_names:
        raise ProblemError(location, f'needs a column for the key: step = "{step_names[-1]}"')


def validate_names(problem: ProblemDefinition) -> None:
    """Raise `ProblemError` if a formula uses a name that it may not.

    That is an undefined name, a random function outside `[draw]`, or a step that reveals the answer.
    """
    root = SourceLocation(problem.file)
    column_names = set(problem.attached_values)
    input_names = _validate_sequence(
        problem.sampler.items(), column_names | (problem.parameter_names - problem.options_parameters)
    )
    value_names = _validate_sequence(problem.all_steps.formulas, input_names)
    for part in problem.parts:
        _validate_columns(part)
        for route in (*part.routes, *part.mistakes):
            _validate_sequence(route.step_sequence.formulas, input_names)
            _validate_formula(route.when, value_names)
        option_conditions = [option.when for option in part.options.values()]
        for formula in (*part.exempt, part.tolerance, part.margin, *option_conditions):
            _validate_formula(formula, value_names)
    for condition in problem.conditions:
        _validate_formula(condition, value_names)
    figure_formula_ids = {
        id(formula) for figure in problem.figures.values() for formula in figure.iter_formulas()
    }
    for story in problem.stories.values():
        _require_distinct_names(
            [
                *_RESERVED_NAMES,
                *column_names,
                *story.draws,
                *problem.sampler,
                *problem.step_sequence.names,
                *story.words,
            ],
            root,
        )
        _validate_sequence(story.draws.items(), column_names | {STORY} & value_names, allow_random=True)
        known_names = value_names | story.words.keys()
        for word in story.words.values():
            _validate_formula(word, known_names)
        word_dependencies = resolve_word_dependencies(story, root / "words")
        for text, hidden_steps in _iter_texts_with_hidden_steps(problem):
            _validate_formula(text, known_names | {AXIS} if id(text) in figure_formula_ids else known_names)
            for name in collect_dependencies(text, word_dependencies) & hidden_steps:
                raise ProblemError(
                    text.location, f"the step {name} cannot be used here: it gives the answer away"
                )
