from django.urls import path

from practice.lab import views

urlpatterns = [
    path("", views.show_lab_index, name="lab"),
    path("presets/<slug:slug>/", views.run_preset, name="lab-preset"),
    path("runs/<uuid:pk>/draws.csv", views.download_draws, name="lab-draws"),
    path("problem/<uuid:pk>/", views.show_variant_lab, name="lab-problem"),
    path("problem/<uuid:pk>/data.csv", views.download_variant_data, name="lab-data"),
    path("<slug:slug>/", views.show_target_lab, name="lab-target"),
]
