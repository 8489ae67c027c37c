from django.urls import include, path

from grading.manual_grading import views
from grading.manual_grading.imports.views import import_marks

_patterns = [
    path("enter/", views.enter_marks, name="enter-marks"),
    path("use-problem-marks/", views.use_problem_marks, name="use-problem-marks"),
    path("import/", import_marks, name="import-marks"),
    path("students/<int:student_id>/", views.review_student_work, name="student-work"),
]
urlpatterns = [path("courses/<int:course_id>/marks/<int:assignment_id>/", include(_patterns))]
