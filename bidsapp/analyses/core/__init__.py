"""What all analyses share: the study that they are given, and the results that they give back."""
