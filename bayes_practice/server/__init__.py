"""The web and worker processes of a running site, and the supervisor that restarts them."""
