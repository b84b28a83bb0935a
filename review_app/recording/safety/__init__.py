"""Safety copies: of all in a workspace that its snapshots do not keep, and of git's folders and state."""
