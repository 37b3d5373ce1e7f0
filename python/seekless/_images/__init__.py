"""PIL images that put off decoding, and the steps that add to their pending work. Nothing here imports torch."""
