"""The dialogs in which the person commits, merges and pushes."""
