"""Retraining that keeps what still holds."""

from treespec.learning.updating.retraining import update

__all__ = ["update"]
