"""A crate registry and a Go module proxy with one small library each."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def publish_crate(folder, address):
    sources = {
        "Cargo.toml": b'[package]\nname = "greeting"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": b'pub const WORDS: &str = "hello from a crate";\n',
    }
    crate = io.BytesIO()
    with tarfile.open(fileobj=crate, mode="w:gz") as archive:
        for name, content in sources.items():
            member = tarfile.TarInfo(f"greeting-1.0.0/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    checksum = hashlib.sha256(crate.getvalue()).hexdigest()
    release = {"name": "greeting", "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}}
    files = {
        "config.json": json.dumps({"dl": f"{address}/crates"}),
        "gr/ee/greeting": json.dumps(release),
        "crates/greeting/1.0.0/download": crate.getvalue(),
    }
    write_files(folder, files)


def publish_go_module(folder):
    manifest = "module example.com/greeting\n"
    module = io.BytesIO()
    with zipfile.ZipFile(module, "w") as archive:
        archive.writestr("example.com/greeting@v1.0.0/go.mod", manifest)
        archive.writestr("example.com/greeting@v1.0.0/words.go", 'package greeting\nconst Words = "hello from Go"\n')
    files = {
        "list": "v1.0.0\n",
        "v1.0.0.info": '{"Version": "v1.0.0"}',
        "v1.0.0.mod": manifest,
        "v1.0.0.zip": module.getvalue(),
    }
    write_files(folder / "example.com/greeting/@v", files)
