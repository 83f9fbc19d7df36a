"""Growing, pruning and tuning trees."""
