"""How far the grading of an assignment has come, and the list of one problem's submissions."""
