from django.urls import path

from jobs import views

app_name = "jobs"
urlpatterns = [
    path("jobs/<uuid:pk>/", views.show_job, name="detail"),
    path("jobs/<uuid:pk>/progress/", views.show_progress, name="progress"),
    path("jobs/<uuid:pk>/retry/", views.submit_retry, name="retry"),
    path("jobs/<uuid:pk>/files/<int:file_pk>/", views.download_file, name="download"),
]
