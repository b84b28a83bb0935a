"""Turns written straight into the record, for chats that are too long to run."""

from sessions_app import record
from sessions_app.models import Entry, Step, Turn

ANSWER = """The total ignored each item's **quantity**. I changed `subtotal`, and the tests pass:

```python
def subtotal(basket, prices):
    return sum(prices[item] * quantity for item, quantity in basket.items())  # %d
```

- Totals count quantities.
- Cents have two digits."""


def answered(chat, steps=0):
    with record.locked(chat):
        version = chat.current_version()
        previous = version.path_turns().last() or Turn(number=0)
        turn = Turn.objects.create(
            session=chat,
            version=version,
            seq=chat.last_seq + 1,
            number=previous.number + 1,
            opens_version=previous.version_id != version.pk,
            state="completed",
        )
        answer = Entry(type="answer", text=ANSWER % turn.number, shown=True)
        record.append(chat, version.pk, [record.message(f"Question {turn.number}"), answer], turn)
        read = {
            "tool": "read",
            "state": "settled",
            "own_arguments": {"file_path": "README.md"},
            "result": "1\t# Sample",
        }
        Step.objects.bulk_create(Step(turn=turn, after_seq=turn.seq, **read) for _ in range(steps))
    return turn
