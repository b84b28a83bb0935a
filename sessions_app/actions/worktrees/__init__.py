"""Creating, applying and removing worktrees, and the attempts that run in them."""
