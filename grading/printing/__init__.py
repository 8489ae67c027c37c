"""Print runs, practice sheets and LMS exports of problem sets and assignments."""
