from review_app.errors import Refusal


class Unreadable(Refusal):
    """Its message is only the cause, such as "it needs a password". The caller names the file."""
