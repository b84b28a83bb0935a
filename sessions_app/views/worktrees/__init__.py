"""A chat in a worktree: where it starts from, and applying its changes."""
