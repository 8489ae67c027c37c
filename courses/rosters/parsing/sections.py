"""Derives each student's one section from a cell in which an LMS lists all of their groups."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from courses.rosters.parsing.layout import format_samples, shorten_text
from courses.rosters.parsing.row_selection import MAX_DISTINCT_VALUES
from courses.rosters.parsing.settings import EXCLUDE, INCLUDE, NONE, SettingResolver
from courses.rules import normalize_text

SECTION_CELLS = "section_cells"
SPLIT, WHOLE = "split", "whole"
# Moodle joins with commas. Canvas writes "A and B" or "A, B, and C".
_GROUP_SEPARATOR = re.compile(r"\s*[,;]\s*(?:and )?| and ")
_GROUP_HEADING = re.compile(r"groups|gruppen|groupes|grupos|gruppi|groepen")


def resolve_sections(values: Iterable[str], heading: str, resolver: SettingResolver) -> dict[str, str]:
    """Map the cells of the section column to section names. A cell that is not a key is its own name."""
    is_group_list = bool(_GROUP_HEADING.fullmatch(normalize_text(heading)))
    separator = re.compile(r"\s*[,;]\s*") if is_group_list else _GROUP_SEPARATOR
    groups_by_cell = {
        cell: list(dict.fromkeys(filter(None, separator.split(cell))))
        for cell in dict.fromkeys(values)
        if cell
    }
    lists = [cell for cell, groups in groups_by_cell.items() if len(groups) > 1]
    if not lists:
        return {}
    options = {SPLIT: "A list of groups or sections", WHOLE: "The name of one section"}
    # If every cell has a comma, it is part of the names, as in "Monday, 10:00".
    is_uniform = len(lists) == len(groups_by_cell) and not any(" and " in cell for cell in lists)
    detected = SPLIT if is_group_list else WHOLE if is_uniform else None
    label = f"Cells such as “{shorten_text(lists[0])}”"
    question = f"Is “{shorten_text(lists[0])}” the name of one section, or a list of several?"
    if resolver.resolve_setting(SECTION_CELLS, label, options, detected, question) != SPLIT:
        return {}
    sections = _resolve_section_groups(groups_by_cell, resolver)
    if sections is None:
        return {}
    return {
        cell: _resolve_section(cell, [group for group in groups if group in sections], resolver)
        for cell, groups in groups_by_cell.items()
    }


def get_group_prefix(group: str) -> str:
    """Return the name without its number or letter: "lab" for "Lab A" and for "Lab 12"."""
    return re.sub(r"[\W_]*(\d+[a-z]?|\b[a-z])$", "", group.casefold()) or "other"


def _resolve_section_groups(
    groups_by_cell: Mapping[str, Collection[str]], resolver: SettingResolver
) -> set[str] | None:
    """Ask once for each prefix whether its groups are sections. Return None while one is unanswered."""
    groups_by_prefix = defaultdict(list)
    for group in sorted({group for groups in groups_by_cell.values() for group in groups}):
        groups_by_prefix[get_group_prefix(group)].append(group)
    if len(groups_by_prefix) > MAX_DISTINCT_VALUES:
        resolver.reopen_setting(
            "column_section", "The column has too many different groups to choose sections from."
        )
        return None
    options = {INCLUDE: "Use as sections", EXCLUDE: "Not sections: ignore"}
    detected = INCLUDE if len(groups_by_prefix) == 1 else None
    decisions = {}
    for prefix, groups in groups_by_prefix.items():
        names = format_samples(groups) + (", …" if len(groups) > 3 else "")
        question = f"Some students are in several groups. Should {names} be used as sections?"
        decisions[prefix] = resolver.resolve_setting(
            f"section_group:{prefix}", names, options, detected, question
        )
    if None in decisions.values():
        return None
    return {
        group for prefix in decisions if decisions[prefix] == INCLUDE for group in groups_by_prefix[prefix]
    }


def _resolve_section(cell: str, sections: list[str], resolver: SettingResolver) -> str:
    if len(sections) < 2:
        return "".join(sections)
    options = {section: section for section in sections} | {NONE: "No section"}
    label = f"Section for “{shorten_text(cell, 80)}”"
    question = f"A student can be in only one section. Which one is it for “{shorten_text(cell, 80)}”?"
    section = resolver.resolve_setting(f"section:{cell.casefold()}", label, options, None, question)
    return "" if section in (None, NONE) else section or ""
