"""The baseline: PyTorch in Python, as a user would write it."""
