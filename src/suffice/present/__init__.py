"""Tables, plots and saved models."""
