"""Notes that outlast a chat."""
