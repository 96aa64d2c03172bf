"""Whether a model suits the data: tests of fit, likelihood ratios and held-out likelihood."""
