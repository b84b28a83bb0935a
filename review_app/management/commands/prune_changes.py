from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.template.defaultfilters import filesizeformat, pluralize

from review_app.recording import retention


def whole_number(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)


class Command(BaseCommand):
    help = "Retires the contents behind old comparisons and frees their space. The cards stay."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=whole_number, metavar="N", help="keep N days (default: ODA_KEEP_DAYS, 30)")
        parser.add_argument(
            "--turns", type=whole_number, metavar="N", help="keep N turns a chat (default: ODA_KEEP_TURNS, 100)"
        )
        parser.add_argument("--dry-run", action="store_true", help="say what would be freed, and change nothing")

    def handle(self, *args: Any, days: int | None, turns: int | None, dry_run: bool, **options: Any) -> None:
        freed = retention.prune(days, turns, dry_run)
        retired, gave = ("Would retire", "free") if dry_run else ("Retired", "freed")
        size = filesizeformat(freed.bytes).replace("\N{NO-BREAK SPACE}", " ")
        self.stdout.write(
            f"{retired} {freed.turns} turn{pluralize(freed.turns)} and {gave} {size} "
            f"({freed.blobs} stored file{pluralize(freed.blobs)}, "
            f"{freed.manifests} snapshot{pluralize(freed.manifests)})."
        )
