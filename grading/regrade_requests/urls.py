from django.urls import path

from grading.regrade_requests import views

urlpatterns = [
    path("courses/<int:course_id>/regrade-requests/", views.list_requests, name="regrade-requests"),
    path(
        "courses/<int:course_id>/regrade-requests/<int:request_id>/",
        views.reply_to_request,
        name="regrade-reply",
    ),
    path(
        "courses/<int:course_id>/assignments/<int:assignment_id>/work/<int:number>/regrade/",
        views.request_regrade,
        name="request-regrade",
    ),
]
