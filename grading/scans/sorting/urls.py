from django.urls import include, path

from grading.scans.sorting import views

assignment_patterns = [
    path("pages/", views.show_scan_pages, name="scan-pages"),
    path("pages/<uuid:page_id>/", views.edit_scan_page, name="scan-page"),
    path("identities/", views.confirm_identities, name="scan-identities"),
]

urlpatterns = [
    path("courses/<int:course_id>/assignments/<int:assignment_id>/scans/", include(assignment_patterns))
]
