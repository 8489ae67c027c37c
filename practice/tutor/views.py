"""A student's progress pages: mastery, recurring mistakes and practice history."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from courses.permissions import get_current_user
from practice.selectors import get_practice_problems
from practice.tutor.selectors import build_progress_report, get_practice_history, summarize_history

PAGE_SIZE = 50


@require_safe
def show_progress(request: HttpRequest) -> HttpResponse:
    user = get_current_user(request)
    return render(
        request, "practice/tutor/progress.html", build_progress_report(user, get_practice_problems(user))
    )


@require_safe
def show_history(request: HttpRequest) -> HttpResponse:
    user = get_current_user(request)
    page = Paginator(get_practice_history(user), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(
        request, "practice/tutor/history.html", {"page": page, "rows": summarize_history(user, list(page))}
    )
