"""Sums the figures of all processes, and says what follows from them."""
