"""The HTTP API. Like a view, each route parses, calls an action and answers."""
