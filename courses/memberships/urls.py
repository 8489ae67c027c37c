"""Included by `courses.urls`, so these names are in the `courses` namespace."""

from django.urls import include, path

from courses.memberships import views

people_patterns = [
    path("", views.list_people, name="people"),
    path("change/", views.change_students, name="change-students"),
    path("confirm/", views.confirm_students, name="confirm"),
    path("confirm/<int:membership_id>/", views.match_student, name="match-student"),
    path("add/", views.add_student, name="add-student"),
    path("invite/", views.invite_staff, name="invite"),
    path("<int:membership_id>/", views.edit_membership, name="membership"),
    path("<int:membership_id>/change/", views.change_membership, name="change-membership"),
    path("<int:membership_id>/erase/", views.erase_student, name="erase"),
]

urlpatterns = [
    path("join/", views.join_course, name="join"),
    path("courses/<int:course_id>/people/", include(people_patterns)),
]
