from django.urls import path

from grading.rubrics.views import edit_rubric

urlpatterns = [
    path(
        "courses/<int:course_id>/marks/<int:assignment_id>/rubrics/<int:assignment_problem_id>/",
        edit_rubric,
        name="edit-rubric",
    )
]
