"""Tools with which the agent organises its own work."""
