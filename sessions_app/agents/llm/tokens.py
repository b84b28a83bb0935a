"""Guesses at token counts, for when the provider has given none."""

BYTES_A_TOKEN = 3.5
TOKENS_A_MESSAGE = 4
TOKENS_A_PICTURE = 1600
# In a smaller window, a few reads are enough to call for a summary.
COMFORTABLE_WINDOW = 16_000
LARGEST_SHARE_FOR_OVERHEAD = 0.75


def estimate(text: str) -> int:
    size = len(text.encode(errors="replace"))
    return int(size / BYTES_A_TOKEN) + TOKENS_A_MESSAGE


def leaves_room_for_a_chat(window: int, overhead: int) -> bool:
    """`overhead` is what the instructions and the tools take of each request."""
    return overhead <= LARGEST_SHARE_FOR_OVERHEAD * window
