"""The pages on which a student does homework or a quiz, and sees the results."""
