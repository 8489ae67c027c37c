from django.urls import path

from practice.authoring import question_views, views

urlpatterns = [
    path("", views.list_problems, name="authoring"),
    path("new/", views.create_problem, name="new-problem"),
    path("new/question/", question_views.edit_question, name="new-question"),
    path("<slug:slug>/form/", question_views.edit_question, name="edit-question"),
    path("<slug:slug>/", views.edit_problem, name="edit-problem"),
    path("<slug:slug>/release/", views.release_problem, name="release-problem"),
    path("<slug:slug>/delete/", views.delete_problem, name="delete-problem"),
    path("<slug:slug>/versions/", views.list_revisions, name="revisions"),
    path("<slug:slug>/versions/<int:number>/", views.show_revision, name="revision"),
    path("<slug:slug>/versions/<int:number>/file/", views.download_revision, name="download-revision"),
    path("<slug:slug>/versions/<int:number>/restore/", views.restore_revision, name="restore-revision"),
    path("<slug:slug>/versions/<int:number>/publish/", views.publish_revision, name="publish-revision"),
]
