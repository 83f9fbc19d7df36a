"""Whose prediction differs between two models."""
