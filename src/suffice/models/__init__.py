"""Models that are composed of other models."""
