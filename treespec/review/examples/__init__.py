"""Example rows that a person believes: near a real row, or else within the model's own ranges."""

from treespec.review.examples.choosing import Examples
from treespec.review.examples.records import Example, Source

__all__ = ["Example", "Examples", "Source"]
