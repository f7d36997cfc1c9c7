"""Fisher's discriminant on principal components, and its bootstrap."""
