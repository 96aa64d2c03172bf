"""Estimate probability models from data."""
