"""A chat's network, and the proxy through which it reaches the hosts that are listed or allowed."""
