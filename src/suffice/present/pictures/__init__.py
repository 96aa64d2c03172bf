"""The drawings behind `sf.plot`, by the kind of result."""
