from django.urls import include, path

from grading.assignments.decisions.views import review_decisions
from grading.gradebook import views

_patterns = [
    path("", views.show_gradebook, name="gradebook"),
    path("mine/", views.show_own_marks, name="my-marks"),
    path("categories/", views.edit_categories, name="categories"),
    path("decisions/", review_decisions, name="decisions"),
    path("log/", views.show_marks_log, name="marks-log"),
    path("<int:assignment_id>/reteach/", views.show_item_analysis, name="item-analysis"),
]
urlpatterns = [path("courses/<int:course_id>/marks/", include(_patterns))]
