from django.urls import include, path

from grading.scans.review import views
from grading.scans.review.typed.views import list_students, type_answers

_patterns = [
    path("review/", views.review_next_answer, name="review-answers"),
    path("review/claims/", views.update_claims, name="review-claims"),
    path("review/<int:problem_instance_id>/", views.review_answer, name="review-answer"),
    path("accepted/", views.list_accepted_answers, name="accepted-answers"),
    path("<int:problem_instance_id>/", views.correct_answer, name="paper-answer"),
    path("students/", list_students, name="type-answers-list"),
    path("students/<int:membership_id>/", type_answers, name="type-answers"),
]
urlpatterns = [path("courses/<int:course_id>/paper-answers/<int:assignment_id>/", include(_patterns))]
