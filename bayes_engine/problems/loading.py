"""Reads a problem file and compiles it."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice, starmap
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bayes_engine.answer_types import ANSWER_TYPES, is_manually_graded
from bayes_engine.attachments.archives import MAX_ARCHIVE_BYTES, read_problem_archive
from bayes_engine.attachments.names import AttachmentError
from bayes_engine.errors import ProblemError, SourceLocation, UndefinedNameError
from bayes_engine.formulas.compiler import suggest_name
from bayes_engine.formulas.formula import Formula, Template, validate_printable
from bayes_engine.problem_format.attached_files import AttachmentLoader, FileSource
from bayes_engine.problem_format.data_sets import compile_data_sets
from bayes_engine.problem_format.definition import OPTIONS
from bayes_engine.problem_format.elements import Option, Route, Step, Story
from bayes_engine.problem_format.figures import Figure, compile_optional
from bayes_engine.problem_format.literal_keys import add_key_steps, list_key_locations
from bayes_engine.problem_format.spec import (
    MAX_FILE_BYTES,
    MistakeSpec,
    OptionSpec,
    ProblemSpec,
    RouteSpec,
    StepSpec,
    list_field_names,
)
from bayes_engine.problem_format.step_sequence import StepSequence
from bayes_engine.problem_format.table_layout import compile_table
from bayes_engine.problems.problem import Problem
from bayes_engine.problems.validation import (
    list_defined_names,
    split_spec,
    validate_names,
    validate_structure,
)

CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")
# The time and memory that tomllib takes grow with the square of the parts in a dotted key.
_MAX_DOTS_PER_LINE = 200
_CAUSES_BY_ERROR_TYPE = {
    "missing": "is missing",
    "string_pattern_mismatch": "is not valid: name a value like prior_sd, and anything else like wrong-tail",
    "model_type": "must be a table",
}


def load_problem(path: str | PathLike[str]) -> Problem:
    """Load the problem file at `path`, whose stem becomes the slug.

    Its images and data files are read from the same directory. `path` may also be a zip archive of them all.
    Raise `ProblemError` if it is unreadable or invalid.
    """
    try:
        source, files = _read_problem_path(Path(path))
    except AttachmentError as error:
        raise ProblemError(SourceLocation(str(path)), str(error)) from None
    except OSError as error:
        raise ProblemError(SourceLocation(str(path)), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ProblemError(SourceLocation(str(path)), "is not UTF-8 text; save it as UTF-8") from None
    return parse_problem(source, Path(path).stem, str(path), files)


def _read_problem_path(path: Path) -> tuple[str, FileSource]:
    if path.suffix.lower() != ".zip":
        with path.open(encoding="utf-8-sig") as text_file:
            return text_file.read(MAX_FILE_BYTES + 1), path.parent
    with path.open("rb") as file:
        archive = read_problem_archive(file.read(MAX_ARCHIVE_BYTES + 1))
    return archive.source.decode("utf-8-sig").replace("\r\n", "\n"), archive.files


def parse_problem(
    source: str, slug: str, file: str | None = None, files: FileSource | None = None
) -> Problem:
    """Compile the TOML text `source`, whose images and data files are in `files`.

    Raise `ProblemError` if it is invalid; `file` is its name in the message.
    """
    root = SourceLocation(file or f"{slug}.toml")
    spec = add_key_steps(_read_spec(source, root), root, is_manually_graded)
    validate_printable(spec.topic, root / "topic")
    validate_printable(spec.title, root / "title")
    validate_structure(spec, root)
    problem = _compile_problem(spec, source, slug, root, AttachmentLoader(files or {}))
    try:
        validate_names(problem)
    except UndefinedNameError as error:
        for data_set in problem.data_sets:
            if defect := data_set.defects.get(error.name):
                raise ProblemError(SourceLocation(error.file, error.field), defect) from None
        raise
    return problem


def parse_toml(source: str, root: SourceLocation) -> dict[str, Any]:
    """Parse `source` as TOML. Raise `ProblemError` at `root` if it is invalid or exceeds a limit."""
    if len(source.encode(errors="replace")) > MAX_FILE_BYTES:
        raise ProblemError(root, f"a problem file may have at most {MAX_FILE_BYTES:,} bytes")
    for line_number, line in enumerate(source.split("\n"), 1):
        if line.count(".") > _MAX_DOTS_PER_LINE:
            raise ProblemError(
                root, f"a line has over {_MAX_DOTS_PER_LINE} dots; break it (at line {line_number}, column 1)"
            )
    try:
        return tomllib.loads(source)
    except RecursionError:
        raise ProblemError(root, "lists and tables are nested too deep") from None
    except ValueError as error:
        raise ProblemError(root, f"is not valid TOML: {error}") from None


def _read_spec(source: str, root: SourceLocation) -> ProblemSpec:
    try:
        return ProblemSpec.model_validate(parse_toml(source, root))
    except ValidationError as error:
        # A misspelt field is reported as both unknown and missing. The first error shows the misspelling.
        details = min(error.errors(), key=lambda candidate: candidate["type"] != "extra_forbidden")
        location = root
        for part in details["loc"]:
            location /= part
        raise ProblemError(location, _describe_validation_error(details)) from None


def _describe_validation_error(details: Mapping[str, Any]) -> str:
    """Return the cause of the pydantic error `details`, in the terms of a problem file."""
    path = details["loc"]
    if details["type"] == "extra_forbidden":
        name, field_names = path[-1], list_field_names(path[:-1])
        if name in ProblemSpec.model_fields:
            return "is not a field here (fields without a [heading] must come first in the file)"
        suggestion = suggest_name(name, field_names) or f"; the fields are {', '.join(field_names)}"
        return f"is not a field here{suggestion}"
    if details["type"] == "list_type" and isinstance(details["input"], dict):
        heading = ".".join(name for name in path if isinstance(name, str))
        return f"must be a list; as a heading, it needs double brackets: [[{heading}]]"
    return _CAUSES_BY_ERROR_TYPE.get(details["type"], str(details["msg"]).removeprefix("Input "))


def _compile_template(text: str, location: SourceLocation) -> Template:
    if CONTROL_CHARACTER.search(re.sub(r"(?m)^\t+", "", text)):
        raise ProblemError(
            location, "contains a control character; put LaTeX in 'single quotes', so that \\t stays \\t"
        )
    if "^<<" in text:
        raise ProblemError(location, "write ^{<<…>>}: without braces only the first digit is raised")
    return Template(text, location)


def _compile_formulas(texts: Mapping[str, str], location: SourceLocation) -> dict[str, Formula]:
    return {name: Formula(text, location / name) for name, text in texts.items()}


def _compile_stories(spec: ProblemSpec, root: SourceLocation) -> dict[str, Story]:
    def compile_words(texts: Mapping[str, str], location: SourceLocation) -> dict[str, Template]:
        return {name: _compile_template(text, location / name) for name, text in texts.items()}

    shared = Story("", _compile_formulas(spec.draw, root / "draw"), compile_words(spec.words, root / "words"))
    stories = {
        story.name: Story(
            story.name,
            {**shared.draws, **_compile_formulas(story.draw, root / "story" / index / "draw")},
            {**shared.words, **compile_words(story.model_extra or {}, root / "story" / index)},
        )
        for index, story in enumerate(spec.story)
    }
    return stories or {"": shared}


def _compile_route(
    spec: RouteSpec, location: SourceLocation, problem: Problem, key_steps: Sequence[str]
) -> dict[str, Route]:
    """Return the route to each of `key_steps` that it changes. Every replacement must change one of them."""
    replacements = _compile_formulas(spec.replace, location / "replace")
    when = compile_optional(Formula, spec.when, location / "when")
    feedback = (
        _compile_template(spec.feedback, location / "feedback") if isinstance(spec, MistakeSpec) else None
    )
    routes = {
        name: Route(spec.name, replacements, problem.replace_steps(replacements, name), when, feedback)
        for name in key_steps
    }
    used = [formula for route in routes.values() for _, formula in route.step_sequence.formulas]
    for name, formula in replacements.items():
        if formula not in used:
            raise ProblemError(
                formula.location, f"has no effect: {name} is not a step or parameter that the key needs"
            )
    return {name: route for name, route in routes.items() if route.has_effect}


def _compile_option(spec: OptionSpec, location: SourceLocation) -> Option:
    return Option(
        spec.id,
        _compile_template(spec.text, location / "text"),
        _compile_template(spec.feedback, location / "feedback"),
        spec.mistake or spec.id,
        compile_optional(Formula, spec.when, location / "when"),
    )


def _compile_step(spec: StepSpec, location: SourceLocation) -> Step:
    ask, show = _compile_template(spec.ask, location / "ask"), _compile_template(spec.show, location / "show")
    return Step(spec.name, ask, show)


def _iter_with_locations[T](
    items: Sequence[T], location: SourceLocation
) -> Iterator[tuple[T, SourceLocation]]:
    return ((item, location / index) for index, item in enumerate(items))


def _compile_answer(spec: ProblemSpec, location: SourceLocation) -> dict[str, Any]:
    """Return the fields of a `Problem` that describe its question and answer, which are at `location`."""
    answer, answer_location = spec.answer, location / "answer"
    return {
        "spec": spec,
        "precision": ANSWER_TYPES[answer.kind].get_precision(answer),
        "options": {
            option.id: _compile_option(option, option_location)
            for option, option_location in _iter_with_locations(spec.option, location / "option")
        },
        "question": _compile_template(spec.question, location / "question"),
        "label": _compile_template(answer.label, answer_location / "label"),
        "table": compile_table(answer, answer_location),
        "rubric": tuple(
            (item.points, _compile_template(item.text, item_location / "text"))
            for item, item_location in _iter_with_locations(spec.rubric, location / "rubric")
        ),
        "exempt": tuple(starmap(Formula, _iter_with_locations(answer.exempt, answer_location / "exempt"))),
        "tolerance": compile_optional(Formula, answer.tolerance, answer_location / "tolerance"),
        "margin": compile_optional(Formula, answer.margin, answer_location / "margin"),
    }


def _compile_problem(
    spec: ProblemSpec, source: str, slug: str, root: SourceLocation, loader: AttachmentLoader
) -> Problem:
    steps = list(_iter_with_locations(spec.step, root / "step"))
    value_locations = list_key_locations(spec, root) or [location / "value" for _, location in steps]
    all_steps = StepSequence(
        tuple(
            (step.name, Formula(step.value, location))
            for step, location in zip(spec.step, value_locations, strict=True)
            if step.name and step.value
        )
    )
    problem = Problem(
        slug=slug,
        file=root.file,
        source=source,
        stories=_compile_stories(spec, root),
        sampler=_compile_formulas(spec.sampler, root / "sampler"),
        conditions=tuple(starmap(Formula, _iter_with_locations(spec.require, root / "require"))),
        all_steps=all_steps,
        step_sequence=all_steps,
        steps=tuple(starmap(_compile_step, steps)),
        routes=(),
        mistakes=(),
        figures={
            f"f{index + 1}": Figure(figure, root / "figure" / index, loader)
            for index, figure in enumerate(spec.figure)
        },
        closing=_compile_template(spec.closing, root / "closing"),
        data_sets=compile_data_sets(spec.data, spec.draw, list_defined_names(spec), loader, root / "data"),
        files=loader.loaded_files,
        **_compile_answer(spec, root),
    )
    if spec.part:
        _add_parts(problem, root)
        return problem
    key_steps = {"": problem.key_step} if spec.route or spec.mistake else {}
    return replace(
        problem,
        routes=tuple(_compile_routes(problem, spec.route, root / "route", key_steps)[""]),
        mistakes=tuple(_compile_routes(problem, spec.mistake, root / "mistake", key_steps)[""]),
    )


def _compile_routes(
    problem: Problem, specs: Sequence[RouteSpec], table: SourceLocation, key_steps: Mapping[str, str]
) -> Mapping[str, list[Route]]:
    """Return the routes or mistakes of each part, by its name. `key_steps` has the parts with a typed answer.

    Unless it names its part, a route belongs to every part whose key it changes, and a mistake to the first.
    """
    by_part = defaultdict(list)
    for spec, location in _iter_with_locations(specs, table):
        if spec.part and spec.part not in key_steps:
            cause = f"{spec.part} is not a part with a typed answer{suggest_name(spec.part, key_steps)}"
            raise ProblemError(location / "part", cause)
        names = [spec.part] if spec.part else list(key_steps)
        routes = _compile_route(spec, location, problem, [key_steps[name] for name in names])
        changed_parts = [name for name in names if key_steps[name] in routes]
        for name in changed_parts[:1] if isinstance(spec, MistakeSpec) else changed_parts:
            by_part[name].append(routes[key_steps[name]])
    return by_part


def _add_parts(problem: Problem, root: SourceLocation) -> None:
    spec = problem.spec
    part_specs = split_spec(spec, root)
    key_steps = {
        part.name: str(part_spec.step[-1].name)
        for part, part_spec in zip(spec.part, part_specs, strict=True)
        if not (part.option or part.rubric)
    }
    routes = _compile_routes(problem, spec.route, root / "route", key_steps)
    mistakes = _compile_routes(problem, spec.mistake, root / "mistake", key_steps)
    remaining_steps = iter(problem.steps)
    for index, (part, part_spec) in enumerate(zip(spec.part, part_specs, strict=True)):
        steps = tuple(islice(remaining_steps, len(part_spec.step)))
        problem.add_part(
            problem,
            name=part.name,
            part_points=Decimal(str(part.points)).quantize(Decimal("0.01")),
            options_parameter=f"{OPTIONS}:{part.name}",
            steps=steps,
            step_sequence=problem.all_steps.select_steps([step.name for step in steps if step.name]),
            routes=tuple(routes[part.name]),
            mistakes=tuple(mistakes[part.name]),
            **_compile_answer(part_spec, root / "part" / index),
        )
