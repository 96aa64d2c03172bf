"""Simulation studies: how estimates behave when the truth is known."""
