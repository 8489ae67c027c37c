from django.urls import URLPattern, URLResolver, include, path

from grading.rubric_grading import views

_patterns: list[URLPattern | URLResolver] = [
    path("submissions/<int:problem_instance_id>/", views.grade_submission, name="grade-submission"),
    path("submissions/<int:problem_instance_id>/claims/", views.update_claims, name="grading-claims"),
    path("problems/<int:assignment_problem_id>/next/", views.grade_problem, name="grade-problem"),
    path("", include("grading.rubric_grading.progress.urls")),
]
urlpatterns = [path("courses/<int:course_id>/grading/<int:assignment_id>/", include(_patterns))]
