"""Makes every form idempotent: a repeated POST gets the response of the first. See `middleware`."""
