"""Models from other tools: one module for each source."""
