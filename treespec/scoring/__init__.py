"""Model -> flat arrays -> predictions."""
