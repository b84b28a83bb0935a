"""Committing and pushing a chat's changes."""
