"""ImageFolder, and how one sample is made from its record."""
