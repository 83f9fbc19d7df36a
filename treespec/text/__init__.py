"""How things are put to people: the jinja2 environment, escaping, numbers and conditions."""
