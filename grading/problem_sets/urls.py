from django.urls import path

from grading.problem_sets import views

urlpatterns = [
    path("courses/<int:course_id>/sets/", views.list_sets, name="course-sets"),
    path("courses/<int:course_id>/sets/new/", views.create_set, name="new-course-set"),
    path("sets/", views.list_sets, name="sets"),
    path("sets/new/", views.create_set, name="new-set"),
    path("sets/search/", views.search_picker_problems, name="search-problems"),
    path("sets/preview/<slug:slug>/", views.preview_problem, name="preview-problem"),
    path("sets/<int:set_id>/", views.edit_set, name="set"),
    path("sets/<int:set_id>/add/", views.add_problems, name="add-problems"),
    path("sets/<int:set_id>/file/", views.download_set_file, name="set-file"),
    path("sets/<int:set_id>/copy/", views.copy_set, name="copy-set"),
    path("sets/<int:set_id>/delete/", views.delete_set, name="delete-set"),
    path("sets/<int:set_id>/preview/", views.preview_set, name="preview-set"),
]
