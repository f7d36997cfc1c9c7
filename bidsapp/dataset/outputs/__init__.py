"""The output folder: its files, and the records of what made them."""
