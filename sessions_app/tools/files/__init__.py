"""Tools that read, change and hand over single files."""
