"""A turn while it runs: opening, claiming, the lease, the recorder and closing; also jobs and helper chats."""
