"""Requests to language models: providers, retries, limits and token counts."""
