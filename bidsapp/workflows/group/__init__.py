"""The group level: its graph and steps, external validation, and the study template."""
