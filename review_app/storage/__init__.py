"""Stored contents, guarded paths, atomic writes, and the journal that every write goes through."""
