"""Parses an entry such as `Beta(9, 5)` or `θ | x ~ N(108, sd=2.2)`. The grammar evaluates each parameter."""

import difflib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from bayes_engine.answers.arithmetic import to_fraction
from bayes_engine.answers.errors import Unreadable
from bayes_engine.answers.normalization import normalize_entry
from bayes_engine.answers.parser import parse_entry
from bayes_engine.families import FAMILIES, Distribution, Family


@dataclass(frozen=True)
class Transform:
    """Converts an entered number, such as an SD, to the parameter that it stands for, and back."""

    to_parameter: Callable[[float], float]
    from_parameter: Callable[[float], float]


_SQUARE = Transform(lambda number: number * number, math.sqrt)
_ROOT = Transform(math.sqrt, lambda number: number * number)
_RECIPROCAL = Transform(lambda number: 1 / number, lambda number: 1 / number)

_FAMILY_ALIASES = {
    "Beta": "be β",
    "Gamma": "ga gam γ",
    "Normal": "n norm gaussian gauss",
    "InvGamma": "inversegamma ig igamma invga invγ inverseγ",
    "Exponential": "exp expo expon",
    "ChiSquared": "chisq chisquare chi2 χ2",
    "Uniform": "u un unif",
    "StudentT": "t student studentst",
    "Cauchy": "",
    "Bernoulli": "ber bern",
    "Binomial": "bi bin binom",
    "BetaBinomial": "bb betabin betabinom",
    "Poisson": "po poi pois",
    "Geometric": "geo geom",
    "NegBinomial": "nb nbin nbinom negbin negbinom negativebinomial",
    "Dirichlet": "dir",
}
_FAMILIES_BY_ALIAS = {
    alias: FAMILIES[name]
    for name, aliases in _FAMILY_ALIASES.items()
    for alias in (name.lower(), *aliases.split())
}
_AMBIGUOUS_FAMILIES = {"b": "Beta or Binomial", "g": "Gamma or Geometric"}

_A, _B = "alpha α shape1", "beta β shape2"
_SHAPE, _LOCATION, _TRIALS = "a alpha α k", "loc mu μ", "size trials m"
_SUCCESS, _DF, _VARIANCE = "prob probability theta θ", "nu ν dof k", "sigma2 σ2"
# For each parameter, in order: its other names, then the names that give it through a transform.
type _Aliases = tuple[str, *tuple[tuple[str, Transform], ...]]
_PARAMETER_ALIASES: Mapping[str, tuple[_Aliases, ...]] = {
    "Beta": ((_A,), (_B,)),
    "Gamma": ((_SHAPE,), ("b beta β lambda λ", ("scale", _RECIPROCAL))),
    "Normal": (
        (f"{_LOCATION} location m",),
        (f"var v {_VARIANCE}", ("sd sigma σ std scale", _SQUARE), ("precision prec", _RECIPROCAL)),
    ),
    "InvGamma": ((_SHAPE,), ("b beta β",)),
    "Exponential": (("lambda λ", ("mean scale", _RECIPROCAL)),),
    "ChiSquared": ((_DF,),),
    "Uniform": (("a min low",), ("b max high",)),
    "StudentT": ((_DF,), (f"{_LOCATION} mean",), ("sigma σ", (f"scale2 {_VARIANCE}", _ROOT))),
    "Cauchy": ((_LOCATION,), ("sigma σ gamma γ",)),
    "Bernoulli": ((_SUCCESS,),),
    "Binomial": ((_TRIALS,), (_SUCCESS,)),
    "BetaBinomial": ((_TRIALS,), (_A,), (_B,)),
    "Poisson": (("lambda λ rate mu μ",),),
    "Geometric": ((_SUCCESS,),),
    "NegBinomial": (("r",), (_SUCCESS,)),
}

_SUBSCRIPTS = re.compile("[₀-₉]+")
_SUBSCRIPT_DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_LATEX_FONT = re.compile(r"\\(?:text|mathrm|mathcal|operatorname) *\{([^{}]*)\}|\\left|\\right|[\\$]")
_EXPONENT_TWO = r"(?:\^|\*\*) *(?:2|\(2\)|\{2\})"
_SQUARED_NAME = re.compile(rf"(?<=[^\W\d]) *{_EXPONENT_TWO}(?![0-9])")
_INTRODUCTION = re.compile(r"^(?:.*\b(?:is|follows|sim)\b *)?(?:an? +(?=[^\W\d]))?")
_ENDING = re.compile(r"(?: *distribution)?\.?$")
_CALL = re.compile(r"(?P<name>[^(\[]*?) *(?:[(\[](?P<arguments>.*)[)\]])?")
_SUBSCRIPTED_DF = re.compile(r"(?P<name>t|(?:chi|χ)2(?=_))_?\{?(?P<df>[0-9]+(?:\.[0-9]+)?)\}?")
# The variable in N(θ | 0, 1) or Beta(θ; 9, 5).
_LEADING_VARIABLE = re.compile(r"^ *(?!e\b|pi\b)[^\W\d]\w* *[|;]")
_NAMED_ARGUMENT = re.compile(r"([^\W\d][\w ]*?) *[=:] *(.*)")
_NOT_A_DECIMAL_COMMA = re.compile(r"\.[0-9]*,[0-9]|[0-9],[0-9]+[.,][0-9]")
_SHORT_INTEGER = re.compile(r"[1-9][0-9]{0,8}")
_INLINE_TRANSFORMS = (
    (re.compile(rf"\(?([0-9.,]+)\)? *{_EXPONENT_TWO}"), _SQUARE),
    (re.compile(r"1 */ *([1-9][0-9]*(?:[.,][0-9]+)?|0?[.,][0-9]+)"), _RECIPROCAL),
)
_FORMAT_MESSAGE = "Type the name of a family, then its parameters in brackets, as in Name(1, 2)."


def parse_distribution(text: str) -> tuple[Distribution, tuple[Transform | None, ...]]:
    """Return the distribution in `text`, and the transform through which each parameter was entered.

    Raise `Unreadable` if `text` is not a distribution, or its parameters are impossible.
    """
    family, arguments = _split_call(normalize_entry(text))
    if family.name == "StudentT" and len(arguments) == 1:
        arguments += ["location=0", "scale=1"]
    numbers, transforms = [], []
    for argument, transform in _bind_arguments(family, arguments):
        number = _evaluate_argument(argument)
        if transform and number <= 0:
            raise Unreadable(f"An SD, scale or precision must be above zero, and this is {number:g}.")
        numbers.append(transform.to_parameter(number) if transform else number)
        transforms.append(transform or _find_inline_transform(argument))
    try:
        return Distribution(family, tuple(numbers)), tuple(transforms)
    except ValueError as error:
        raise Unreadable(f"There is no such distribution: {error}.") from None


def _split_call(text: str) -> tuple[Family, list[str]]:
    """Return the family that the normalized `text` names, and the text of each argument."""
    text = _LATEX_FONT.sub(lambda match: match[1] or "", text)
    text = _SUBSCRIPTS.sub(lambda match: f"_{match[0].translate(_SUBSCRIPT_DIGITS)}", text)
    # Drop what introduces the distribution, such as "θ | x ~".
    text = _split_outside_brackets(_SQUARED_NAME.sub("2", text), "[=:~]")[-1]
    text = _ENDING.sub("", _INTRODUCTION.sub("", text), count=1)
    if not (call := _CALL.fullmatch(text)):
        is_unclosed = text.count("(") > text.count(")")
        raise Unreadable("The bracket “(” is never closed." if is_unclosed else _FORMAT_MESSAGE)
    name, arguments = call["name"], _LEADING_VARIABLE.sub("", call["arguments"] or "")
    leading_arguments = []
    if subscripted := _SUBSCRIPTED_DF.fullmatch(name):
        name, leading_arguments = subscripted["name"], [subscripted["df"]]
    family = _find_family(name)
    return family, leading_arguments + _split_arguments(family, arguments, len(leading_arguments))


def _find_family(name: str) -> Family:
    alias = re.sub(r"[-–_. ']", "", name)
    if alias in _FAMILIES_BY_ALIAS:
        return _FAMILIES_BY_ALIAS[alias]
    if alias in _AMBIGUOUS_FAMILIES:
        raise Unreadable(f"“{name.upper()}” could be {_AMBIGUOUS_FAMILIES[alias]}. Type the name in full.")
    if not alias.isalpha():
        raise Unreadable(_FORMAT_MESSAGE)
    if matches := difflib.get_close_matches(alias, _FAMILIES_BY_ALIAS, n=1, cutoff=0.75):
        advice = f"Did you mean {_FAMILIES_BY_ALIAS[matches[0]].name}?"
    else:
        advice = f"The families are {', '.join(sorted(FAMILIES))}."
    raise Unreadable(f"“{name}” is not a family that is understood here. {advice}")


def _split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split `text` at each match of the pattern `separator` that is not inside brackets."""
    pieces, start, depth = [], 0, 0
    for match in re.finditer(rf"([(\[{{])|([)\]}}])|{separator}", text):
        depth += bool(match[1]) - bool(match[2])
        if depth == 0 and not match.lastindex:
            pieces.append(text[start : match.start()].strip())
            start = match.end()
    return [*pieces, text[start:].strip()]


def _split_arguments(family: Family, text: str, leading_count: int) -> list[str]:
    """Split `text` into arguments. A comma between digits is a decimal mark if only that count fits."""

    def is_count_valid(arguments: list[str]) -> bool:
        count = len(arguments) + leading_count
        if family.is_multivariate:
            return count > 1
        return count == len(family.parameters) or (family.name == "StudentT" and count == 1)

    if not text.strip():
        candidates: list[list[str]] = [[]]
    elif len(pieces := _split_outside_brackets(text, ";")) > 1:
        candidates = [pieces]
    else:
        candidates = [_split_outside_brackets(text, ",")]
        pieces = _split_outside_brackets(text, "(?<![0-9]),|,(?![0-9])")
        if pieces not in candidates and not _NOT_A_DECIMAL_COMMA.search(text):
            candidates.append(pieces)
    match [arguments for arguments in candidates if is_count_valid(arguments) and all(arguments)]:
        case [arguments]:
            return arguments
        case []:
            has_extra = len(candidates[0]) > len(family.parameters) and re.search("[0-9],[0-9]", text)
            advice = " With decimal commas, put semicolons between them." if has_extra else ""
            raise Unreadable(f"Give the parameters as in {family.usage}.{advice}")
    raise Unreadable("It is unclear which commas are decimal marks. Put semicolons between the parameters.")


def _iter_parameter_names(family: Family) -> Iterator[tuple[str, tuple[int, Transform | None]]]:
    """Yield each name of a parameter of `family`, with the parameter's index and its transform."""
    for index, (aliases, *transformed) in enumerate(_PARAMETER_ALIASES.get(family.name, ())):
        for names, transform in ((f"{family.parameters[index].name} {aliases}", None), *transformed):
            yield from ((name, (index, transform)) for name in names.split())


def _bind_arguments(family: Family, arguments: list[str]) -> list[tuple[str, Transform | None]]:
    """Return the text and the transform of each parameter. As in R, unnamed arguments fill the gaps."""
    bindings_by_name = dict(_iter_parameter_names(family))
    named: dict[int, tuple[str, Transform | None]] = {}
    unnamed = []
    for argument in arguments:
        if not (match := _NAMED_ARGUMENT.fullmatch(argument)):
            unnamed.append(argument)
            continue
        name = re.sub("[_ ]", "", match[1])
        if name not in bindings_by_name:
            raise Unreadable(
                f"“{match[1]}” is not a parameter here. Give the parameters as in {family.usage}."
            )
        index, transform = bindings_by_name[name]
        if index in named:
            raise Unreadable(f"That gives {family.parameters[index].name} twice. Use {family.usage}.")
        named[index] = match[2], transform
    has_unnamed_scale = family.name == "StudentT" and 2 not in named
    if has_unnamed_scale and _find_inline_transform(unnamed[-1]) is _SQUARE:
        raise Unreadable("That square could be the scale or its square. Write scale=… or scale^2=….")
    return [named.get(index) or (unnamed.pop(0), None) for index in range(len(arguments))]


def _evaluate_argument(text: str) -> float:
    # Most arguments are short integers, which need no parser.
    if _SHORT_INTEGER.fullmatch(text):
        return float(text)
    return float(to_fraction(parse_entry(text, "single")[0].number))


def _find_inline_transform(argument: str) -> Transform | None:
    """Return the transform that `argument` applies to one numeral, as in 2.18^2 or 1/0.21, or None."""
    return next((transform for pattern, transform in _INLINE_TRANSFORMS if pattern.fullmatch(argument)), None)
