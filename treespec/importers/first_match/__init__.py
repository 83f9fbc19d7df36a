"""Rules of which the first that matches wins -> a small tree that decides alike."""
