"""Grades the items that have several answers by the rules of Canvas, with none of the exporter's code."""

from decimal import Decimal
from string import ascii_uppercase

from bayes_engine.families import Distribution
from bayes_engine.marking_scheme import get_key_numbers


def get_question_type(item):
    fields = {field[0].text: field[1].text for field in item.findall(".//{*}qtimetadatafield")}
    return fields["question_type"]


def get_item_text(item):
    return item.findtext("{*}presentation/{*}material/{*}mattext")


def parse_blanks(item):
    """Return the accepted entries of each blank, in the order of the question's text."""
    blanks = {
        f"[{response.get('ident').removeprefix('response_')}]": [
            element.text.lower() for element in response.findall(".//{*}response_label//{*}mattext")
        ]
        for response in item.findall(".//{*}response_lid")
    }
    text = get_item_text(item)
    assert [text.count(name) for name in blanks] == [1] * len(blanks)
    return [blanks[name] for name in sorted(blanks, key=text.index)]


def grade_item(item, *entries):
    """Return the fraction of the points for `entries`: a text for each blank, or the letters selected."""
    if get_question_type(item) == "fill_in_multiple_blanks_question":
        pairs = zip(entries, parse_blanks(item), strict=True)
        return sum(entry.strip().lower() in accepted for entry, accepted in pairs) / len(entries)
    labels = [label.get("ident") for label in item.findall(".//{*}response_label")]
    right_labels = {element.text for element in item.findall(".//{*}and/{*}varequal")}
    selected = {labels[ascii_uppercase.index(letter)] for letter in entries[0].split(", ")}
    return max(len(selected & right_labels) - len(selected - right_labels), 0) / len(right_labels)


def list_canvas_entries(variant):
    """Return the right entries for `variant`, rounded as its questions ask."""
    entries = []
    for part in variant.parts:
        if part.answer_type.lms_input is None or part.answer_type.is_manually_graded:
            continue
        if part.options or isinstance(part.key, Distribution):
            entries.append(part.format_entry(part.key).replace("−", "-"))
        else:
            numbers = map(part.scheme.precision.round_answer, get_key_numbers(part.key))
            entries += [f"{Decimal(repr(number)).normalize():f}" for number in numbers]
    return entries
