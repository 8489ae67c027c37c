from django.urls import path

from grading.scanned_work import views

urlpatterns = [path("scanned-pages/<uuid:page_id>/", views.show_page_image, name="scan-image")]
