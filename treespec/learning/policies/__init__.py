"""Growing trees that keep a policy.

Each statement becomes constraints (``constraints.py``). A *bound* limits what a region's leaves
may predict. A *link* compares two leaves that hold rows which differ in one feature alone, as a
monotone statement does. Such leaves are *neighbours*, and each has an *edge* to the other.

A *draft* is the tree under construction. It is *settled* once every leaf's prediction keeps the
constraints, and ``growing.py`` keeps it so. A leaf is *overridden* if it then predicts something
other than its rows would.
"""
