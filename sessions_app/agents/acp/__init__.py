"""Hosts another agent, such as Claude Code, over the Agent Client Protocol."""
