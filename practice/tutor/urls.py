from django.urls import path

from practice.tutor import views

urlpatterns = [
    path("", views.show_progress, name="progress"),
    path("history/", views.show_history, name="history"),
]
