"""What Oda does to a repository at a person's request."""
