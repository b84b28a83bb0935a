"""Shows a chat's app in a frame, on an origin of its own. None of it passes through Django."""
