"""Code, text and pictures, all through one jinja2 environment."""
