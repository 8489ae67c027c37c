"""Writes and reads the manifest, which reproduces a print run even if its problems have since changed."""

import hashlib
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

from bayes_engine import MarkingScheme, Problem, Variant, parse_problem
from bayes_engine.problem_format.definition import ProblemDefinition
from bayes_engine.problem_sets import PaperOptions
from bayes_engine.samplers import chains
from exports.pdf.page_layout import PaperLayout
from exports.pdf.papers import Cover, Paper, Question, derive_version_code

# Format 2 adds each paper's "scan_secret", and the "layouts" by that secret.
FORMAT_VERSION = 2
_FILE_END = "\n}\n"


class ManifestError(ValueError):
    """A manifest is unreadable or invalid. The message names the file."""


class ScannablePaper(NamedTuple):
    paper: Paper
    layout: PaperLayout


def write_manifest(
    cover: Cover, problems: dict[str, Problem], papers: Iterable[Paper], path: Path
) -> Iterator[Paper]:
    """Yield each of `papers` after writing it to the manifest at `path`, so that only one is in memory."""
    names: dict[ProblemDefinition, str] = {problem: name for name, problem in problems.items()}
    header = {
        "format": FORMAT_VERSION,
        "title": cover.title,
        "instructions": cover.instructions,
        "paper": cover.options.model_dump(),
        "problems": {name: _serialize_problem(problem) for name, problem in problems.items()},
    }
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(header, indent=1).removesuffix("\n}") + ',\n "papers": [')
        try:
            for index, paper in enumerate(papers):
                record = _serialize_paper(paper, names)
                record["digest"] = _calculate_digest(header, record)
                file.write(f"{',' * bool(index)}\n  {json.dumps(record)}")
                yield paper
        finally:
            file.write(f"\n ]{_FILE_END}")


def append_layouts(path: Path, layouts: Mapping[str, PaperLayout]) -> None:
    """Add `layouts`, by scan secret, to the manifest at `path`, which `write_manifest` has completed."""
    with path.open("r+b") as file:
        file.seek(-len(_FILE_END), os.SEEK_END)
        file.write(b',\n "layouts": {')
        for index, (secret, layout) in enumerate(layouts.items()):
            file.write(f"{',' * bool(index)}\n  {json.dumps(secret)}: {layout.model_dump_json()}".encode())
        file.write(f"\n }}{_FILE_END}".encode())


def read_manifest(
    path: Path, warn: Callable[[str], object] = lambda message: None
) -> tuple[Cover, dict[str, Problem], list[Paper]]:
    """Return the cover, the problems by name and the papers. Raises `ManifestError`.

    A paper that was edited in the manifest gets a new version code, which is reported to `warn`.
    """
    with _open_manifest(path) as data:
        problems = _deserialize_problems(data)
        cover = Cover(str(data["title"]), str(data["instructions"]), PaperOptions(**data["paper"]))
        papers = [
            _deserialize_paper(record, problems, _verify_code(data, record, warn))
            for record in data["papers"]
        ]
        return cover, problems, papers


def read_scannable_papers(path: Path) -> dict[str, ScannablePaper]:
    """Return the scannable papers by token, in print order. Raises `ManifestError`, also if it has none."""
    with _open_manifest(path) as data:
        problems, layouts, papers = _deserialize_problems(data), data.get("layouts", {}), {}
        for record in data["papers"]:
            if stored_layout := layouts.get(record.get("scan_secret")):
                layout = PaperLayout.model_validate(stored_layout)
                paper = _deserialize_paper(record, problems, str(record["code"]))
                papers[layout.token] = ScannablePaper(paper, layout)
    if not papers:
        raise ManifestError(
            f"{path}: its papers have no QR codes, so they cannot be scanned. "
            "They were printed with paper.scannable = false, or by an earlier release."
        )
    return papers


@contextmanager
def _open_manifest(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the JSON at `path`. Errors from invalid content in the block become a `ManifestError`."""
    try:
        data = json.loads(path.read_bytes())
        if data["format"] not in range(1, FORMAT_VERSION + 1):
            raise ManifestError(
                f"it has format {data['format']}, and this version reads formats 1 to {FORMAT_VERSION}"
            )
        secrets = [record["scan_secret"] for record in data["papers"] if record.get("scan_secret")]
        if len(set(secrets)) < len(secrets):
            raise ManifestError("two papers have the same scan_secret")
        yield data
    except OSError as error:
        raise ManifestError(f"{path}: cannot be read: {error.strerror}") from error
    except KeyError as error:
        raise ManifestError(f"{path}: not a manifest written by print: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, InvalidOperation, RecursionError, BadZipFile) as error:
        raise ManifestError(f"{path}: not a manifest that can be used: {error}") from error


def _calculate_digest(header: dict[str, Any], record: dict[str, Any]) -> str:
    """Hash what a paper's code identifies. It reads the stored JSON, so that an upgrade cannot change it."""
    sources = [header["problems"][question["problem"]]["source"] for question in record["questions"]]
    cover = [header["title"], header["instructions"], header["paper"]]
    content = [cover, sources, record["name"], record["student_id"], record["questions"]]
    for question in record["questions"]:
        if files := header["problems"][question["problem"]].get("files"):
            content.append({name: _hash_file(encoded) for name, encoded in files.items()})
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


@lru_cache(maxsize=256)
def _hash_file(encoded_content: str) -> str:
    """Cached, because every paper's digest covers the same files."""
    return hashlib.sha256(encoded_content.encode()).hexdigest()


def _verify_code(header: dict[str, Any], record: dict[str, Any], warn: Callable[[str], object]) -> str:
    """Return the paper's code, or a new one if it was edited. Release 0.1.0 stored no digests to check."""
    code, digest = str(record["code"]), _calculate_digest(header, record)
    if record.get("digest", digest) == digest:
        return code
    new_code = derive_version_code(code, digest)
    warn(f"The manifest was edited since version {code} was printed, so it is now version {new_code}.")
    return new_code


def _serialize_problem(problem: Problem) -> dict[str, Any]:
    files = {name: b64encode(content).decode() for name, content in problem.files.items()}
    return {"slug": problem.slug, "source": problem.source} | ({"files": files} if files else {})


def _deserialize_problems(data: dict[str, Any]) -> dict[str, Problem]:
    return {name: _deserialize_problem(entry) for name, entry in data["problems"].items()}


def _deserialize_problem(entry: dict[str, Any]) -> Problem:
    files = {name: b64decode(content) for name, content in entry.get("files", {}).items()}
    return parse_problem(entry["source"], entry["slug"], files=files)


def _serialize_paper(paper: Paper, names: dict[ProblemDefinition, str]) -> dict[str, Any]:
    questions = [_serialize_question(question, names) for question in paper.questions]
    identity = {"code": paper.code, "name": paper.name, "student_id": paper.student_id}
    return identity | {"scan_secret": paper.scan_secret, "questions": questions}


def _serialize_question(question: Question, names: dict[ProblemDefinition, str]) -> dict[str, Any]:
    variant, problem = question.variant, question.variant.problem
    record = {
        "problem": names[problem.original],
        "points": str(question.points),
        "params": variant.params,
        "scheme": variant.scheme.to_json(),
        "chains": _encode_sampler_output(variant),
    }
    return record | {"step_parts": problem.step_parts} if problem.step_parts else record


def _encode_sampler_output(variant: Variant) -> str:
    return b64encode(chains.pack_chains(variant.data)).decode() if variant.data else ""


def _deserialize_paper(record: dict[str, Any], problems: dict[str, Problem], code: str) -> Paper:
    questions = []
    for stored in record["questions"]:
        data = chains.unpack_chains(b64decode(stored["chains"])) if stored["chains"] else {}
        problem = problems[stored["problem"]].with_step_parts(stored.get("step_parts", ""))
        variant = problem.restore_variant(stored["params"], MarkingScheme.from_json(stored["scheme"]), data)
        questions.append(Question(variant, Decimal(stored["points"])))
    secret = str(record.get("scan_secret", ""))
    return Paper(tuple(questions), code, str(record["name"]), str(record["student_id"]), secret)
