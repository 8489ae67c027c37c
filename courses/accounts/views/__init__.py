"""Pages for accounts, sign-in links and the site's setup."""
