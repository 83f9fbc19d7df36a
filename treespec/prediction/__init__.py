"""Applying a model to rows: the kernels, output columns, evaluation and edge cases."""
