"""The git adapter: reading revisions, and the drivers that git calls."""
