"""Questions about what a model decides, answered exactly on regions."""
