"""Runs a program on the person's own terminal, in a chat's sandbox, and records it as turns."""
