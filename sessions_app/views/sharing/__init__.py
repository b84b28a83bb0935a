"""Sharing a chat for review."""
