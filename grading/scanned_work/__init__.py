"""The pages and answers of paper work once they belong to a student. `grading.scans` puts them there."""
