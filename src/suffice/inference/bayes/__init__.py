"""Posteriors: exact where a prior is conjugate, and otherwise by quadrature or sampling."""
