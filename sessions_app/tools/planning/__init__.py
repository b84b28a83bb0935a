"""Tools that put something before the person and wait: questions, and a plan."""
