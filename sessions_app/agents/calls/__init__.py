"""Validates and runs calls to Oda's tools, for its own agent and for hosted ones."""
