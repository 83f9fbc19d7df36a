"""One branch-and-bound search, which answers questions about all the rows that a model can get.

Make a ``Question`` with ``Outcomes``, and put it to ``find`` or ``cheapest``. ``RowPairs`` and
``Versions`` make questions that compare two rows, or two models.

The modules share these words:

- A *cell* is a set of one feature's values that no split or condition tells apart.
- A *point* has one cell of each feature, and so stands for rows that all get the same result.
- A *box* has a set of cells for each feature. Each leaf is a box.
- A *sum* gives each leaf a value, and demands that a point's values add up to at least a *floor*.
- A *goal* is some sums that one point must all meet. A row answers a question only if it meets
  one of its goals.
"""

from treespec.search.outcomes import Outcomes
from treespec.search.questions import Answer, Found, Question
from treespec.search.running import Budget
from treespec.search.strategies import Cost, cheapest, find

__all__ = ["Answer", "Budget", "Cost", "Found", "Outcomes", "Question", "cheapest", "find"]
