"""The third stage: records become batches, in the decode pool or by the code of the dataset."""
