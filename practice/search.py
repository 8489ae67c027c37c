"""Ranked search of problems by their titles, topics and questions. Solutions are never indexed."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from itertools import pairwise

from bayes_engine import Problem

# The weight of a term, by the field in which it occurs.
TITLE_WEIGHT = 10
TOPIC_WEIGHT = 4
QUESTION_WEIGHT = 3
DETAIL_WEIGHT = 1
# The weight of a prefix or a misspelling, relative to an exact match.
INEXACT_WEIGHT = 0.5
# A shorter term that is a word of its own, such as "ess", is not also a prefix.
MIN_PREFIX_LENGTH = 4
MIN_SIMILARITY = 0.82

# The other spellings of a term, as patterns over normalised text.
_SYNONYMS = {
    term: re.compile(rf"\b(?:{pattern})\b")
    for term, pattern in {
        "rhat": "r hat|(?:wide)?hat r|gelman rubin|potential scale reduction",
        "hpd": "hdi|hpdi|highest (?:posterior )?density",
        "ess": "effective (?:sample )?size",
        "mcse": "monte carlo standard error",
        "mcmc": "markov chain monte carlo",
        "map": "maximum a posteriori|posterior mode",
        "mle": "maximum likelihood",
        "bf": "bayes factors?",
        "sd": "standard deviations?",
        "waic": "widely applicable information criterion",
        "dic": "deviance information criterion",
        "loo": "leave one out|cross validation",
        "shrinkage": "shrinks?|shrinking|shrunk|partial pooling",
        "normal": "gaussian",
        "bayesrule": "bayes(?: s)? (?:rule|theorem|law|formula)",
        "pvalue": "p values?",
        "ppv": "positive predictive value",
        "npv": "negative predictive value",
        "regression": "linear (?:regression|models?)",
        "hierarchical": "multi ?level",
    }.items()
}
# The textbook names of built-in problems whose text does not use them, by slug.
_KEYWORDS = {
    "disease-after-positive": "Bayes' theorem, positive predictive value, base rate fallacy",
    "disease-after-negative": "Bayes' theorem, negative predictive value",
    "positive-rate": "law of total probability",
    "run-hierarchical": "eight schools",
}
_STOP_WORDS = frozenset(
    {"a", "an", "and", "for", "from", "in", "is", "of", "on", "or", "s", "the", "to"}
    | {"calculate", "compute", "do", "does", "find", "how", "i", "what"}
)
_PLACEHOLDER_PATTERN = re.compile(r"<<.*?>>", re.DOTALL)
_STRING_PATTERN = re.compile(r'"([^"]*)"')
_SUFFIX_PATTERN = re.compile(r"(?<=\w{3})(?:(?<![su])s|ies|y)$")


@dataclass(frozen=True, slots=True)
class _SearchIndex:
    """The greatest weight of each term of one problem, and of each pair of adjacent terms."""

    terms: Mapping[str, int]
    pairs: Mapping[tuple[str, str], int]


def _normalize_text(text: str) -> str:
    """Return the words of `text` in lower case, without accents or punctuation."""
    decomposed = unicodedata.normalize("NFKD", text).casefold().replace("r\u0302", "rhat")
    return " ".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", decomposed)))


def _split_terms(normalized_text: str) -> list[str]:
    """Return the words other than stop words, with singular and plural reduced to one stem."""
    return [_SUFFIX_PATTERN.sub("", word) for word in normalized_text.split() if word not in _STOP_WORDS]


def _replace_synonyms(normalized_text: str) -> str:
    for term, pattern in _SYNONYMS.items():
        normalized_text = pattern.sub(term, normalized_text)
    return normalized_text


def _remove_formulas(template: str) -> str:
    """Replace each `<<formula>>` by its string literals, since variable names are not shown to students."""
    return _PLACEHOLDER_PATTERN.sub(
        lambda match: f" {' '.join(_STRING_PATTERN.findall(match[0]))} ", template
    )


@lru_cache(maxsize=1024)
def _build_index(problem: Problem) -> _SearchIndex:
    details = [word.text for story in problem.stories.values() for word in story.words.values()]
    details += [step.ask.text for part in problem.parts for step in part.steps]
    details += [option.text.text for part in problem.parts for option in part.options.values()]
    # In ascending order of weight, so that a later field overwrites an earlier one.
    fields = {
        DETAIL_WEIGHT: [*details, *problem.mistake_names],
        QUESTION_WEIGHT: [
            problem.question.text,
            *(part.question.text for part in problem.parts if part.name),
        ],
        TOPIC_WEIGHT: [problem.topic_title, "case study" if len(problem.parts) > 1 else ""],
        TITLE_WEIGHT: [problem.title, problem.slug, _KEYWORDS.get(problem.slug, "")],
    }
    terms, pairs = dict[str, int](), dict[tuple[str, str], int]()
    for weight, texts in fields.items():
        text = _normalize_text(" ".join(map(_remove_formulas, texts)))
        for words in map(_split_terms, {text, _replace_synonyms(text)}):
            terms |= dict.fromkeys(words, weight)
            pairs |= dict.fromkeys(pairwise(words), weight)
    return _SearchIndex(terms, pairs)


def _expand_term(term: str, vocabulary: Collection[str]) -> dict[str, float]:
    """Return the words of `vocabulary` that match the query's `term`, with their weights."""
    is_word = term in vocabulary
    if is_word and len(term) < MIN_PREFIX_LENGTH:
        return {term: 1}
    words = [word for word in vocabulary if word.startswith(term)]
    words = words or get_close_matches(term, vocabulary, cutoff=MIN_SIMILARITY)
    return {word: 1 if word == term else INEXACT_WEIGHT for word in words}


def search_problems(query: str, problems: Collection[Problem]) -> list[Problem]:
    """Return the `problems` that match every term of `query`, best first. Ties keep their given order.

    A query that has no terms matches every problem.
    """
    terms = _split_terms(_replace_synonyms(_normalize_text(query)))
    if not terms:
        return list(problems)
    indexes = {problem: _build_index(problem) for problem in problems}
    vocabulary = set[str]().union(*(index.terms for index in indexes.values()))
    expansions = [_expand_term(term, vocabulary) for term in dict.fromkeys(terms)]
    scores = {}
    for problem, index in indexes.items():
        term_scores = [
            max((weight * index.terms.get(word, 0) for word, weight in words.items()), default=0)
            for words in expansions
        ]
        if all(term_scores):
            scores[problem] = sum(term_scores) + 2 * sum(index.pairs.get(pair, 0) for pair in pairwise(terms))
    return sorted(scores, key=lambda problem: -scores[problem])
