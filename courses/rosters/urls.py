"""Included by `courses.urls`, so these names are in the `courses` namespace."""

from django.urls import path

from courses.rosters import views

urlpatterns = [
    path("courses/<int:course_id>/people/import/", views.preview_roster_import, name="roster"),
    path("courses/<int:course_id>/people/import/apply/", views.apply_roster_import, name="apply-roster"),
]
