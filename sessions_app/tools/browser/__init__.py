"""The agent's browser: a headless Chromium in the chat's sandbox and network."""
