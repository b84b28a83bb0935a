"""Tools that run commands, and follow them in the background."""
