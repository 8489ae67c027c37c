from django.urls import path

from grading.uploads import views

urlpatterns = [
    path("answer-files/<uuid:file_id>/pages/<int:number>/", views.show_answer_page, name="answer-page"),
    path("answer-files/<uuid:file_id>/", views.download_answer_file, name="answer-file"),
]
