"""When a model is large enough to be worth importing numpy for.

Text commands on a small spec must start without it.
"""

import sys

# Importing numpy takes as long as plain Python needs for a few thousand nodes.
MANY_NODES, SOME_NODES = 3000, 100


def suits_arrays(n_nodes: int) -> bool:
    return n_nodes >= (SOME_NODES if "numpy" in sys.modules else MANY_NODES)
