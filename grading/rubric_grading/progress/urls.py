from django.urls import include, path

from grading.rubric_grading.groups.views import review_mistake_groups
from grading.rubric_grading.progress import views

_problem_patterns = [
    path("submissions/", views.list_problem_submissions, name="problem-submissions"),
    path("groups/", review_mistake_groups, name="grading-groups"),
    path("missing/", views.decide_missing_work, name="missing-work"),
]
urlpatterns = [
    path("", views.show_grading_progress, name="grading-progress"),
    path("names/", views.set_anonymous_grading, name="anonymous-grading"),
    path("problems/<int:assignment_problem_id>/", include(_problem_patterns)),
]
