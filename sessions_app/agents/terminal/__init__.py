"""An agent's own program on the person's terminal. Oda follows it through hooks, which are hints and can be forged."""
