"""The last stage: how far the trainer has come, and how long it waited."""
