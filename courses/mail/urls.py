"""Included by `courses.urls`, so these names are in the `courses` namespace."""

from django.urls import path

from courses.mail import views

urlpatterns = [
    path("site/mail/", views.show_site_mail, name="site-mail"),
    path("courses/<int:course_id>/people/mail/", views.show_course_mail, name="mail"),
]
