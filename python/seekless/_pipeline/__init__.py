"""What every loader runs on: order -> read -> batches -> upload -> count. An Epoch owns the five."""
