"""Merging two edited copies of a spec by their structure.

The merge works on the specs' text, so that comments and hand-written forms survive. It looks inside
only the parts that both sides changed, and copies the rest as runs of lines.

1. ``versions`` loads the base, ours and theirs. ``outline`` cuts each text into nested entries. An
   entry is a key with its value and its comments.
2. ``restating`` gives all three versions each side's new names, classes and category values.
3. ``specs`` merges the header key by key with ``fields``, and the trees with ``trees`` or
   ``ensembles``. Nodes have no ids, so ``matching`` decides which ones correspond.
4. The result is a list of pieces: merged lines, or a conflict's lines in each version.
   ``conflicts`` turns those into text with git's markers.
5. A clean result must load. ``surprises`` then looks for rows where the two sides' edits interact.
"""
