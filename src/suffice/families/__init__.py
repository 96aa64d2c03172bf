"""Distributions, a file per family."""
