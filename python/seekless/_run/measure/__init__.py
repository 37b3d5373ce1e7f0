"""Measures each DataLoader in the process that uses it, and leaves the figures in the run's folder."""
