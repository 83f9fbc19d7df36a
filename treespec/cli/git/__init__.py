"""The git adapter: reading revisions, and the two drivers that git calls."""
