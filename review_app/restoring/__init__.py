"""Putting files back: the plan of a restore, carrying it out, reverting and undoing."""
