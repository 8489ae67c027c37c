from django.apps import AppConfig


class CoursesConfig(AppConfig):
    name = "courses"
    # Read by `jobs.selectors`, which must not import this app.
    job_priority_function = "courses.selectors.get_owner_priority"
