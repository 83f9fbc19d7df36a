"""Training that keeps a policy. ``growing.py`` explains the method."""
