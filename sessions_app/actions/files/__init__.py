"""Restoring, reverting and opening the files of a chat's checkout."""
