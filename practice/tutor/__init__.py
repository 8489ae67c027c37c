"""The tutor: mastery estimates, review scheduling and the choice of the next problem."""
