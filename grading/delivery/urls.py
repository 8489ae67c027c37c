from django.urls import include, path

from grading.delivery import views
from grading.delivery.homework.views import show_homework_problem
from grading.delivery.late_entries.views import review_late_entries
from grading.delivery.quiz.views import poll_quiz_state, save_draft
from grading.delivery.written.views import manage_answer_files

assignment_patterns = [
    path("work/<int:number>/draft/", save_draft, name="draft"),
    path("work/<int:number>/files/", manage_answer_files, name="answer-files"),
    path("work/<int:number>/", show_homework_problem, name="problem"),
    path("work/", views.show_assignment_instance, name="assignment-instance"),
    path("clock/", poll_quiz_state, name="quiz-state"),
    path("late/", review_late_entries, name="late-entries"),
]

urlpatterns = [
    path("courses/<int:course_id>/assignments/<int:assignment_id>/", include(assignment_patterns)),
    path("lab/graded/<uuid:pk>/", views.show_problem_lab, name="lab-problem"),
    path("lab/graded/<uuid:pk>/data.csv", views.download_problem_data, name="lab-data"),
]
