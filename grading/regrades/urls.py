from django.urls import include, path

from grading.regrades import views

_patterns = [
    path("", views.start_regrade, name="regrade"),
    path("<int:regrade_id>/", views.review_regrade, name="regrade-changes"),
]
urlpatterns = [path("courses/<int:course_id>/marks/<int:assignment_id>/regrade/", include(_patterns))]
