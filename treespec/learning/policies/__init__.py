"""Growing trees that keep a policy.

Each statement becomes constraints (``constraints.py``). A *bound* limits what a region's leaves
may predict. A *link* compares two leaves that hold rows which differ in one feature alone, as a
monotone statement does. Such leaves are *neighbours*, and each has an *edge* to the other.

A *draft* is the tree under construction (``draft.py``). It is *settled* once every leaf's
prediction keeps the constraints. A leaf is *overridden* if it then predicts something other than
its rows would.

``fitting.py`` takes these steps, and ``validation.py`` takes the first two in each fold:

1. ``starting.py`` makes the splits that the policy forces, with ``settling.py``.
2. ``growing.py`` adds splits best first, and keeps the draft settled. ``searching.py`` finds a
   leaf's best split with the kernel in ``scan/``, and ``proposals.py`` tests it exactly.
3. ``writing.py`` turns the draft into a tree, with counts and with notes on overridden leaves.

``conforming.py`` does the like for a tree that is being updated.
"""
