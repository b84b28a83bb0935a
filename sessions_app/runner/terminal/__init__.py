"""The person's own shell in a chat's checkout. It runs where turns run, and any process can reach its screen."""
