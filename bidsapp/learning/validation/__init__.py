"""Splits, out-of-fold decisions, and performance with its intervals."""
