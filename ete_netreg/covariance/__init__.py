"""Trait processes, the contrasts engine and the dense covariance matrix."""
