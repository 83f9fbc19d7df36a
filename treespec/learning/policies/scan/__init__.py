"""The compiled search for a leaf's best split among those that a policy allows."""
