"""Intake of arrays, frames and files, and the one reduce over their blocks."""
