"""What a project has written down for agents: instructions and skills."""
