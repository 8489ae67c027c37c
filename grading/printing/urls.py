from django.urls import include, path

from grading.printing import views
from grading.printing.adoption.views import edit_printed_papers

assignment_patterns = [
    path("print/", views.print_assignment, name="print-assignment"),
    path("papers/", edit_printed_papers, name="printed-papers"),
]

urlpatterns = [
    path("courses/<int:course_id>/assignments/<int:assignment_id>/", include(assignment_patterns)),
    path("sets/<int:set_id>/print/", views.print_set, name="print-set"),
    path("sets/<int:set_id>/export/", views.export_set, name="export-set"),
    path("sets/<int:set_id>/export/<uuid:pk>/", views.show_export, name="exported-set"),
    path("printings/<uuid:pk>/", views.show_print_run, name="print-run"),
    path("practice-sheet/", views.show_practice_sheet, name="practice-sheet"),
    path("practice-sheet/<slug:part>.pdf", views.download_practice_sheet, name="practice-sheet-file"),
]
