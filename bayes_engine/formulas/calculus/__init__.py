"""The numerical methods behind `integrate` and `uniroot`. Each raises an error where it is not accurate."""
