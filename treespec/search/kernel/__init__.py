"""Branch and bound: is there a point at which each of some sums of trees reaches its floor?

A *term* is one tree in one sum: boxes, each with a whole number, listed from the greatest down. A
node of the search is a domain, and for each term the boxes that still meet it. The first of each
list add up to a bound on the sum, and what that has over the floor is the sum's *slack*.

A cell that a term's first box leaves out *loses* the difference down to the first box that holds
it. Cells that lose more than the slack are dropped, and so are boxes. When none is left to drop,
the search branches where both sides lose the most, and so nears a proof on each.
"""
