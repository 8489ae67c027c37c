from django.urls import path

from grading.syllabus import views

urlpatterns = [
    path("courses/<int:course_id>/sets/syllabus/", views.show_syllabus, name="course-syllabus"),
    path("sets/syllabus/", views.show_syllabus, name="syllabus"),
]
