"""PIL images that put off decoding, and the steps that add to their pending work. They import torch only for its own steps."""
