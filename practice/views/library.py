"""The read-only public pages: home, problem library, sample problems and topic notes."""

import re
from collections import Counter

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe

from bayes_engine import TOPICS
from bayes_engine.documents import to_html
from bayes_engine.notes import note
from bayes_engine.problem_format.topics import list_topics
from courses.models import Membership, User
from courses.permissions import can_practise, get_current_user, require_practice_access
from practice.forms import LibraryFilterForm
from practice.permissions import get_practice_problem
from practice.selectors import get_practice_problems, get_variant_partition
from practice.tutor.path import build_library_rows, find_path_step, get_next_step, group_library_rows
from practice.tutor.selectors import calculate_topic_mastery, get_mastery_state

_HEADING_PATTERN = re.compile(r"^## (.*)$", re.MULTILINE)


@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    user = get_current_user(request)
    problems = get_practice_problems(user)
    state = get_mastery_state(user, problems)
    problem_counts = Counter(problem.topic for problem in problems.values())
    context = {
        "topics": [
            (topic, title, problem_counts[topic], calculate_topic_mastery(state, topic))
            for topic, title in list_topics(problems.values()).items()
        ],
        "problem_count": len(problems),
        "has_practised": bool(state.results),
        "due_count": state.count_due_reviews(timezone.now()),
        "can_practise": can_practise(request),
        "memberships": _get_recent_memberships(user) if user else (),
    }
    return render(request, "practice/home.html", context)


def _get_recent_memberships(user: User) -> QuerySet[Membership]:
    active = user.memberships.filter(dropped=False, course__archived_at=None)
    return active.select_related("course").order_by("-pk")[:4]


@require_safe
def show_library(request: HttpRequest) -> HttpResponse:
    user = get_current_user(request)
    problems = get_practice_problems(user)
    state = get_mastery_state(user, problems, schedules_reviews=False)
    form = LibraryFilterForm(request.GET)
    matches = form.filter_problems(problems.values())
    rows = build_library_rows(matches, problems, state)
    context = {
        "form": form,
        "rows": rows,
        # Search results are one list, in order of relevance.
        "groups": [] if form.query else group_library_rows(rows, list_topics(problems.values())),
        "is_filtered": any(form.cleaned_data.values()),
        "next_step": get_next_step(state, problems),
    }
    return render(request, "practice/library.html", context)


@require_safe
def show_sample_problem(request: HttpRequest, slug: str) -> HttpResponse:
    """Show one fixed practice variant, at a URL that can be shared or bookmarked."""
    require_practice_access(request)
    problem = get_practice_problem(request, slug)
    variant = None if problem.sampler else problem.draw(seed=1, partition=get_variant_partition(graded=False))
    path_step = find_path_step(slug, get_practice_problems(get_current_user(request)))
    context = {"problem": problem, "variant": variant, "path_step": path_step}
    return render(request, "practice/sample_problem.html", context)


@require_safe
def list_notes(request: HttpRequest) -> HttpResponse:
    return render(request, "practice/notes.html", {"topics": TOPICS})


@require_safe
def show_note(request: HttpRequest, topic: str) -> HttpResponse:
    if topic not in TOPICS:
        raise Http404
    topic_note = note(topic)
    # The document renderer omits headings, so that a problem cannot alter its page's outline.
    parts = ["", *_HEADING_PATTERN.split(topic_note.markdown)]
    sections = [
        (heading, mark_safe(to_html(body, topic_note.figure)))
        for heading, body in zip(parts[::2], parts[1::2], strict=True)
    ]
    return render(request, "practice/note.html", {"topic": topic, "sections": sections})
