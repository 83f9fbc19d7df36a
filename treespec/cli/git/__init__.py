"""The git adapter: the drivers that git calls, and their setup."""
