"""The compiled grower, which serves every algorithm. It knows arrays, and nothing of models."""
