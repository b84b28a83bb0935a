class Refusal(Exception):
    """Something Oda declines to do, for a reason it can put in words: cause first, then the remedy."""
