"""What a student is told about their marks: rubric grades, comments and replies."""
