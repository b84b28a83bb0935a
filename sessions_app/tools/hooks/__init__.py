"""Hooks in Claude Code's format: where they come from, what they are given, and how one runs and answers."""
