"""Models as values, parameter domains, statistics that merge, and the Newton solver."""
