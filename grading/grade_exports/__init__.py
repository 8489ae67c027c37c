"""Export marks as a spreadsheet or into an LMS gradebook, and a whole course as an archive."""
