"""What stands in for the functions that startup.py lists. Each hook gets the original function first."""
