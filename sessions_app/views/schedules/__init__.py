"""The pages of scheduled tasks, and the Inbox."""
