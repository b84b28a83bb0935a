"""Reads a repository's files as they are on disk, without writing to it or trusting its configuration."""
