"""Runs git in a git folder of Oda's own, so that nothing in a repository's configuration has any say."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from review_app.storage import plain_git
from review_app.storage.files import open_folder, open_leaf

LARGEST_INDEX = 512 * 1024 * 1024
CONFIG = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {}\n"
# Without these settings git expands a sparse index, which needs the repository's objects. With them it tries to
# collapse a full one, which is slow. So they are given only for an index that has the sparse extension.
SPARSE_EXTENSION = b"sdir\0\0\0\0"
SPARSE_CONFIG = """[core]
sparseCheckout = true
sparseCheckoutCone = true
[index]
sparse = true
[sparse]
expectFilesOutsideOfPatterns = true
"""


class GitFailed(Exception):
    pass


@dataclass
class Running:
    process: "subprocess.Popen[bytes]"
    output_file: IO[bytes]

    def output(self, deadline: float, *, fine_codes: tuple[int, ...] = (0,)) -> bytes:
        try:
            _, errors = self.process.communicate(timeout=max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise TimeoutError from None
        if self.process.returncode not in fine_codes:
            last_words = errors.decode(errors="replace").strip()[-300:]
            raise GitFailed(last_words or f"git exited with {self.process.returncode}")
        self.output_file.seek(0)
        return self.output_file.read()


def make_folder(private: Path, excludes: bytes, *, sha256: bool = False, sparse: bool = False) -> None:
    for part in ("objects", "refs", "info"):
        (private / part).mkdir()
    (private / "HEAD").write_text("ref: refs/heads/main\n")
    (private / "info" / "exclude").write_bytes(excludes)
    config = CONFIG.format("sha256" if sha256 else "sha1")
    if sparse:
        config += SPARSE_CONFIG
        (private / "info" / "sparse-checkout").write_text("/*\n!/*/\n")
    (private / "config").write_text(config)


def copy_index(source: Path, target: Path) -> bool:
    """Returns whether it is a sparse index."""
    with suppress(FileNotFoundError, NotADirectoryError), open_folder(source) as folder:
        shared = [name for name in os.listdir(source) if name.startswith("sharedindex.")]
        for name in [*shared, "index"]:
            with open_leaf(folder, name) as original:
                status = os.fstat(original.fileno())
                if status.st_size > LARGEST_INDEX:
                    raise GitFailed("the repository's index is too large")
                content = original.read()
            (target / name).write_bytes(content)
            # Git distrusts what an index says of files that are as new as the index itself.
            os.utime(target / name, ns=(status.st_atime_ns, status.st_mtime_ns))
        return SPARSE_EXTENSION in content[-1024:]
    return False


@contextmanager
def start(
    private: Path, tree: Path, arguments: list[str], *, given: bytes = b"", objects: Path | None = None
) -> Iterator[Running]:
    environment = plain_git.environment(private) | {"GIT_WORK_TREE": str(tree)}
    if objects:
        environment["GIT_OBJECT_DIRECTORY"] = str(objects)
    # Files rather than pipes, which would fill up and stall git while the caller is busy.
    with TemporaryFile(dir=private) as source, TemporaryFile(dir=private) as output:
        source.write(given)
        source.seek(0)
        with subprocess.Popen(
            ["git", *arguments], cwd=tree, env=environment, stdin=source, stdout=output, stderr=subprocess.PIPE
        ) as process:
            try:
                yield Running(process, output)
            finally:
                process.kill()


def names_in(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]
