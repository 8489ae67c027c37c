"""Trains the network of `scanning.network`. This package is not installed; only `__main__` needs PyTorch."""
