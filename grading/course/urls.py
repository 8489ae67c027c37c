from django.urls import include, path

from grading.course import views

course_patterns = [
    path("", views.show_course, name="course"),
    path("practice/", views.show_class_progress, name="class-progress"),
    path("practice/<int:membership_id>/", views.show_student_progress, name="student-progress"),
    path("copy/", views.copy_to_next_term, name="copy"),
    path("archive/", views.confirm_archiving, name="archive-course"),
    path("delete/", views.confirm_deletion, name="delete-course"),
]

urlpatterns = [
    path("courses/<int:course_id>/", include(course_patterns)),
    path("site/sample-course/delete/", views.remove_sample_course, name="remove-sample-course"),
]
