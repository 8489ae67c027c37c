"""Confirming, correcting and typing the answers on paper."""
