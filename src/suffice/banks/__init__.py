"""Banks: several distributions of the same rows, in the form that EM works on.

A model is a checked value, made for users. A bank holds k of them as stacked arrays, and knows
which of their parts are free. Mixtures only compute weights for a bank, so any family nests.
"""
