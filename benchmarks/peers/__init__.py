"""The contenders of compare.py. Each runs in a process of its own, and perhaps in a Python environment of its own."""
