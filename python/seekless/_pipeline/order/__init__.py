"""The first stage: which samples come in which order, and on which rank."""
