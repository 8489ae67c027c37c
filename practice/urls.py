from django.urls import include, path

from practice.views import library, problems

app_name = "practice"

urlpatterns = [
    path("", library.show_home, name="home"),
    path("problems/", library.show_library, name="library"),
    path("problems/<slug:slug>/", library.show_sample_problem, name="problem"),
    path("problems/<slug:slug>/start/", problems.start_problem, name="start"),
    path("continue/", problems.continue_practice, name="continue"),
    path("work/<uuid:pk>/", problems.solve_problem, name="variant"),
    path("preview/<slug:kind>/", problems.preview_answer, name="preview"),
    path("text-preview/", problems.preview_written_text, name="preview-text"),
    path("calculator/", problems.show_calculator, name="calculator"),
    path("notes/", library.list_notes, name="notes"),
    path("notes/<slug:topic>/", library.show_note, name="note"),
    path("lab/", include("practice.lab.urls")),
    path("courses/<int:course_id>/problems/", include("practice.authoring.urls")),
    path("progress/", include("practice.tutor.urls")),
]
