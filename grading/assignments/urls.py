from django.urls import include, path

from grading.assignments import views
from grading.assignments.extensions.views import add_class_time, add_student_time, edit_extension
from grading.assignments.outages.views import resolve_outage

assignment_patterns = [
    path("", views.show_assignment, name="assignment"),
    path("edit/", views.edit_assignment, name="edit-assignment"),
    path("state/", views.change_assignment_state, name="assignment-state"),
    path("publish/", views.confirm_publication, name="confirm-publish"),
    path("withdraw/", views.withdraw_assignment, name="withdraw-assignment"),
    path("trial/", views.try_assignment, name="trial"),
    path("extend/", edit_extension, name="extend"),
    path("time/", add_class_time, name="class-time"),
    path("time/<int:student_id>/", add_student_time, name="student-time"),
    path("outage/", resolve_outage, name="resolve-outage"),
]

urlpatterns = [
    path("courses/<int:course_id>/assignments/<int:assignment_id>/", include(assignment_patterns)),
    path(
        "courses/<int:course_id>/assignments/new/<slug:kind>/", views.create_assignment, name="new-assignment"
    ),
]
