"""Filling a hole from the same picture: smoothly, from given gradients, or with texture."""
