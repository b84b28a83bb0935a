"""Sharing a chat for review: who may see it, what they say of it, and their verdicts."""
