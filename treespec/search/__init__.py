"""One branch-and-bound search, which answers questions about all the rows that a model can get.

Make a ``Question`` with ``Outcomes``, and put it to ``find`` or ``cheapest``.
"""

from treespec.search.outcomes import Outcomes
from treespec.search.questions import Answer, Cost, Found, Question, cheapest, find
from treespec.search.running import Budget

__all__ = ["Answer", "Budget", "Cost", "Found", "Outcomes", "Question", "cheapest", "find"]
