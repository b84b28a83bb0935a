"""All git plumbing: running git, and reading a repository's layout, refs, objects, state and ignore rules."""
