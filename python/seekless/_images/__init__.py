"""PIL images that put off decoding, and the steps that add to their pending work. Importing them loads no torch."""
