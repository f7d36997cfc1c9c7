"""The raw data set's scans and sidecars, and the user's own images."""
