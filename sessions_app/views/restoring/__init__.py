"""The restore dialog, the reports of restores, and what follows from them."""
