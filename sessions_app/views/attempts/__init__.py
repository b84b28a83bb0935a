"""Several attempts at one prompt: starting them, watching them side by side, and keeping one."""
