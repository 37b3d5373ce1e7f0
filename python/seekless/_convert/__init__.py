"""Making packs from Python: seekless.convert, seekless.Writer, and Parquet for pack-imagenet."""
