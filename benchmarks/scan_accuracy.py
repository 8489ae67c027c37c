"""Compares the CSV files that `scan` wrote with what the simulated students handed in."""

import csv
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.simulation.exams import Batch, Sheet

type Row = dict[str, str]


@dataclass
class Rate:
    count: int = 0
    total: int = 0

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else 0.0

    def __str__(self) -> str:
        return f"{self.count:,} of {self.total:,} ({self.share:.2%})"


@dataclass
class Accuracy:
    """Named rates, and a line for each page or answer that failed."""

    rates: defaultdict[str, Rate] = field(default_factory=lambda: defaultdict(Rate))
    failures: list[str] = field(default_factory=list)

    def add_case(self, name: str, is_counted: bool) -> None:
        self.rates[name].count += is_counted
        self.rates[name].total += 1

    def add_run(self, output_directory: Path, sheets: Collection[Sheet], batches: Sequence[Batch]) -> None:
        """Add a run on `batches`, which hold some of the exam's `sheets`. Any other sheet is foreign."""
        page_rows = read_rows(output_directory / "pages.csv")
        pages = {(Path(row["file"]), row["position"]): row for row in page_rows}
        answer_rows = {row["id"]: row for row in read_rows(output_directory / "answers.csv")}
        versions = {sheet.version for sheet in sheets}
        # By sheet, the ids of its scans and the device of the first.
        scans: dict[tuple[str, int], tuple[Sheet, list[str], str]] = {}
        for batch in batches:
            for file, position, sheet in batch.list_sides():
                row = pages.get((file, str(position)), defaultdict(str))
                source = f"{file}, page {position}, id {row['id']}"
                if sheet is None:
                    self._add_check("blank backs recognised", row["status"] == "blank", source, row)
                elif sheet.version not in versions:
                    self._add_check(
                        "foreign pages listed", row["status"] in ("foreign", "unreadable"), source, row
                    )
                    self.add_case("misplaced", bool(row["student_id"]))
                else:
                    self._add_page(row, sheet, bool(batch.device.photograph_side), source)
                    sheet_key = (sheet.student_id, sheet.page_number)
                    scans.setdefault(sheet_key, (sheet, [], batch.device.name))[1].append(row["id"])
        for sheet, page_ids, device_name in scans.values():
            for number in sheet.answers:
                rows = [
                    answer_rows[key] for page_id in page_ids if (key := f"{page_id}-{number}") in answer_rows
                ]
                self._add_answer(rows, sheet, number, device_name)
        listed = Counter((row["student_id"], row["page"]) for row in page_rows if row["status"] == "missing")
        for sheet in sheets:
            if not sheet.layout.id_cells and (sheet.student_id, sheet.page_number) not in scans:
                self.add_case("missing pages listed", listed[sheet.student_id, str(sheet.page_number)] == 1)

    def _add_check(self, name: str, is_passed: bool, source: str, row: Row) -> None:
        self.add_case(name, is_passed)
        if not is_passed:
            self.failures.append(f"NOT {name}: {source}: {row['status']} {row['note']}")

    def _add_page(self, row: Row, sheet: Sheet, is_photograph: bool, source: str) -> None:
        is_recognised = (row["version"], row["page"]) == (sheet.version, str(sheet.page_number))
        is_own = row["student_id"] == sheet.student_id
        is_assigned = row["status"] in ("placed", "duplicate", "conflict")
        if is_misplaced := is_assigned and not (is_recognised and is_own):
            self.failures.append(f"MISPLACED: {source}")
        self.add_case("misplaced", is_misplaced)
        if sheet.layout.id_cells:
            self._add_check(
                "unnamed pages with the right student proposed", is_recognised and is_own, source, row
            )
            self.add_case(
                "unnamed pages with another student proposed", bool(row["student_id"]) and not is_own
            )
        else:
            self._add_check("phone placed" if is_photograph else "scanner placed", is_assigned, source, row)

    def _add_answer(self, rows: Iterable[Row], sheet: Sheet, number: int, device_name: str) -> None:
        """`rows` is empty if the page was not placed. A person then has to see the answer."""
        answer, rows = sheet.answers[number], list(rows)
        is_accepted = any(row["status"] == "accepted" for row in rows)
        self.add_case("wrong or blank", not answer.is_right)
        self.add_case("wrongly accepted", is_accepted and not answer.is_right)
        if answer.is_right:
            self.add_case("lost", any(row["points"] not in ("", row["max_points"]) for row in rows))
            for name in ("automatic", f"automatic {sheet.kinds[number]}", f"automatic {device_name}"):
                self.add_case(name, is_accepted)
        if is_accepted != answer.is_right:
            readings = [(row["id"], row["reading"], row["probability"]) for row in rows]
            outcome = "WRONGLY ACCEPTED" if is_accepted else "right, to review"
            self.failures.append(f"{outcome}: {device_name}, {answer.behaviour}, {answer.text!r}: {readings}")


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
