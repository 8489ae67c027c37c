"""What the marks import and the exports share: headings, student matching and the spreadsheet layout."""
