"""Starts the tour in a fresh copy of its sample repository."""

import shutil
from pathlib import Path

from review_app.repository import private_git
from sessions_app.actions.conversation import chats
from sessions_app.actions.setup import workspaces
from sessions_app.agents import tour
from sessions_app.agents.choices import TOUR_KEY
from sessions_app.models import Account, Session

# Each file there ends in .txt, so that no tool takes the sample's faults for Oda's own.
SAMPLE = Path(tour.__file__).parent / "sample"
COMMIT = ["-c", "user.name=Oda", "-c", "user.email=tour@example.com", "commit", "-qm", "Open the shop"]


def start(account: Account) -> Session:
    workspace = workspaces.create(account, "tour")
    folder = Path(workspace.path)
    for file in SAMPLE.iterdir():
        shutil.copyfile(file, folder / file.stem)
    _draw_logo(folder)
    if shutil.which("git"):
        for arguments in (["init", "-q"], ["add", "-A"], COMMIT):
            private_git.without_settings(folder).run(*arguments)
    return chats.create(account.user, workspace, model_key=TOUR_KEY, title="Tour")


def _draw_logo(folder: Path) -> None:
    from PIL import Image, ImageDraw

    logo = Image.new("RGB", (360, 120), "#2f5bd3")
    ImageDraw.Draw(logo).text((180, 60), "Corner shop", fill="white", anchor="mm", font_size=40)
    logo.save(folder / "logo.png")
    logo.save(folder / "logo.pdf")
