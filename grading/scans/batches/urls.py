from django.urls import path

from grading.scans.batches import views

_SCANS = "courses/<int:course_id>/assignments/<int:assignment_id>/scans/"

urlpatterns = [
    path(_SCANS, views.show_scans, name="scans"),
    # bayes_practice/server/admission.py matches this path.
    path(f"{_SCANS}upload/", views.upload_scans, name="upload-scans"),
    path(f"{_SCANS}files/<int:batch_id>/delete/", views.confirm_batch_deletion, name="delete-scan-batch"),
]
