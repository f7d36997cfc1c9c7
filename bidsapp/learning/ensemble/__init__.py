"""Ridge classifiers of several sources, pooled and calibrated."""
