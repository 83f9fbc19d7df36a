"""Merging two edited copies of a spec by their structure.

The merge works on the specs' text, so that comments and hand-written forms survive, and reads only
the parts that both sides changed. ``specs.py`` is where it starts.
"""
