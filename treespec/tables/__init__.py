"""Files and frames -> typed columns, and their binding to a model."""
