"""The secret key and the partition secret. Only `services` needs Django to be set up."""
