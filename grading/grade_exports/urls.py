from django.urls import include, path

from grading.grade_exports import views
from grading.grade_exports.lms.views import fill_lms_gradebook

_patterns = [
    path("", views.export_marks, name="export-marks"),
    path("lms/", fill_lms_gradebook, name="fill-lms"),
    path("course/", views.export_course, name="export-course"),
]
urlpatterns = [
    path("courses/<int:course_id>/marks/export/", include(_patterns)),
    path(
        "courses/<int:course_id>/assignments/<int:assignment_id>/submissions/export/",
        views.export_submissions,
        name="export-submissions",
    ),
]
