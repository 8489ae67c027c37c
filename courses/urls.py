from django.urls import include, path

from courses import views

app_name = "courses"

course_patterns = [
    path("settings/", views.edit_course, name="settings"),
    path("join-code/", views.change_join_code, name="join-code"),
    path("sections/new/", views.edit_section, name="new-section"),
    path("sections/<int:section_id>/", views.edit_section, name="section"),
    path("sections/<int:section_id>/delete/", views.delete_section, name="delete-section"),
]

urlpatterns = [
    path("courses/", views.list_courses, name="list"),
    path("courses/new/", views.add_course, name="new"),
    path("courses/<int:course_id>/", include(course_patterns)),
    path("", include("courses.accounts.urls")),
    path("", include("courses.memberships.urls")),
    path("", include("courses.rosters.urls")),
    path("", include("courses.mail.urls")),
]
