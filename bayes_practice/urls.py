from django.urls import include, path

urlpatterns = [
    path("", include("practice.urls")),
    path("", include("grading.urls")),
    path("", include("courses.urls")),
    path("", include("jobs.urls")),
]

handler400 = "bayes_practice.views.handle_bad_request"
handler500 = "bayes_practice.views.handle_server_error"
