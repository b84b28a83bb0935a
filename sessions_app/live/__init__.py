"""The socket, which keeps an open page up to date."""
