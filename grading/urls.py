from django.urls import include, path

app_name = "grading"

urlpatterns = [
    # First, because patterns are tried in order and these get most of the requests.
    path("", include("grading.delivery.urls")),
    path("", include("grading.uploads.urls")),
    path("", include("grading.scanned_work.urls")),
    path("", include("grading.assignments.urls")),
    path("", include("grading.problem_sets.urls")),
    path("", include("grading.syllabus.urls")),
    path("", include("grading.course.urls")),
    path("", include("grading.gradebook.urls")),
    path("", include("grading.rubrics.urls")),
    path("", include("grading.regrades.urls")),
    path("", include("grading.regrade_requests.urls")),
    path("", include("grading.manual_grading.urls")),
    path("", include("grading.rubric_grading.urls")),
    path("", include("grading.grade_exports.urls")),
    path("", include("grading.printing.urls")),
    path("", include("grading.scans.urls")),
]
