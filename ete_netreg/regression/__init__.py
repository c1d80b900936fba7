"""Matching taxa, the likelihood search, the statsmodels model and inference."""
