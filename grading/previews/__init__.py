"""The one preview of a change to grades: each student's scores and course total, before and after."""
