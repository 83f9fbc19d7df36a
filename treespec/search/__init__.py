"""One branch-and-bound search, which answers questions about all the rows that a model can get.

Make a ``Question`` with ``Outcomes``, and put it to ``find`` or ``cheapest``.
"""

from treespec.search.outcomes import Outcomes
from treespec.search.questions import Answer, Found, Question
from treespec.search.running import Budget
from treespec.search.strategies import Cost, cheapest, find

__all__ = ["Answer", "Budget", "Cost", "Found", "Outcomes", "Question", "cheapest", "find"]
