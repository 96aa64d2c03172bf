"""Estimation: from a model with blanks and data to a fit."""
