"""Statements about a model, proven for all inputs or refuted by a row."""
