import io
import zipfile

import pytest

from bayes_engine import ProblemError, load_problem
from bayes_engine.attachments.archives import read_problem_archive, write_problem_archive
from bayes_engine.attachments.names import MAX_ATTACHMENT_BYTES, AttachmentError
from tests.bayes_engine.attachments.samples import ILLUSTRATED_FILES, ILLUSTRATED_SOURCE


def build_zip(entries, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_problem_loads_from_its_directory_and_from_its_archive(tmp_path):
    for name, content in {**ILLUSTRATED_FILES, "trees.toml": ILLUSTRATED_SOURCE.encode()}.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "trees.zip").write_bytes(
        write_problem_archive("a.toml", ILLUSTRATED_SOURCE, ILLUSTRATED_FILES)
    )
    for name in ("trees.toml", "trees.zip"):
        problem = load_problem(tmp_path / name)
        assert (problem.slug, problem.source, problem.files) == (
            "trees",
            ILLUSTRATED_SOURCE,
            ILLUSTRATED_FILES,
        )
    (tmp_path / "map.png").unlink()
    with pytest.raises(ProblemError, match=r"map\.png: It cannot be read beside the problem file"):
        load_problem(tmp_path / "trees.toml")


@pytest.mark.parametrize(
    "entries",
    [
        {"p/": "", "p/a.toml": "t", "p/d.csv": "d", "p/.DS_Store": "", "__MACOSX/p/._a.toml": ""},
        {"p\\a.toml": "t", "p\\d.csv": "d", "p\\Thumbs.db": "", "p\\desktop.ini": ""},
        {"./a.toml": "t", "./d.csv": "d", "fit.R": ""},
    ],
    ids=["macOS", "Windows", "zip command"],
)
def test_archive_from_an_operating_system_is_read(entries):
    archive = read_problem_archive(build_zip(entries))
    assert (archive.name, archive.source, archive.files) == ("a.toml", b"t", {"d.csv": b"d"})


def test_undeclared_decomposed_name_from_macos_is_decoded():
    content = build_zip({"a.toml": "t", "cafe__.csv": "d"}).replace(b"cafe__", "cafe\u0301".encode())
    assert list(read_problem_archive(content).files) == ["café.csv"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (build_zip({"a.toml": "", "../d.csv": ""}), "which is outside it"),
        (build_zip({"/a.toml": ""}), "which is outside it"),
        (build_zip({"C:\\a.toml": ""}), "which is outside it"),
        (build_zip({"a.toml": "", "b.toml": ""}), "one .toml problem file, not 2"),
        (build_zip({"d.csv": ""}), "one .toml problem file, not 0"),
        (build_zip({"a.toml": "", "data/d.csv": ""}), "same directory as a.toml"),
        (
            build_zip({"a.toml": "", "d.csv": bytes(MAX_ATTACHMENT_BYTES + 1)}),
            "d.csv is over the limit of 5 MB",
        ),
        (build_zip({"a.toml": ""} | {f"{index}.csv": "" for index in range(21)}), "at most 20 files"),
        (build_zip(dict.fromkeys(map(str, range(501)), "")), "over 500 entries"),
        (build_zip({"a.toml": ""}, zipfile.ZIP_BZIP2), "unusual compression"),
        (build_zip({"a.toml": ""})[:-30], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_archive_is_rejected(content, expected):
    with pytest.raises(AttachmentError, match=expected):
        read_problem_archive(content)
