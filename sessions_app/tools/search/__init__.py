"""Tools that search the workspace."""
