"""The participant level: its graph, and the steps of each kind of scan."""
