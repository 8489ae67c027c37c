from django.urls import include, path

urlpatterns = [
    path("", include("grading.scans.batches.urls")),
    path("", include("grading.scans.sorting.urls")),
    path("", include("grading.scans.review.urls")),
]
