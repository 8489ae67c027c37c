"""Questions before publishing, releasing or exporting, about work that no course total would include."""
