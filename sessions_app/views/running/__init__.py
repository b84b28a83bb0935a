"""Seeing a chat's work run: the preview of its app, and the person's terminal."""
