"""Plain functions as nipype nodes, and running a graph of them."""
