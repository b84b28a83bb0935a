"""Registries for Cargo, Go, pip and npm, with one small library each."""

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
    crate = _tarball({f"greeting-1.0.0/{name}": content for name, content in sources.items()})
    checksum = hashlib.sha256(crate).hexdigest()
    release = {"name": "greeting", "vers": "1.0.0", "deps": [], "cksum": checksum, "features": {}}
    files = {
        "config.json": json.dumps({"dl": f"{address}/crates"}),
        "gr/ee/greeting": json.dumps(release),
        "crates/greeting/1.0.0/download": crate,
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


def publish_private_packages(site, address, downloads):
    """A wheel and an npm package, whose indexes at `address` lead to another host for the files."""
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("greeting.py", "WORDS = 'hello from a wheel'")
        archive.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        archive.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("greeting-1.dist-info/RECORD", "")
    release = {"name": "@shop/greeting", "version": "1.0.0", "dist": {"tarball": f"{address}/greeting.tgz"}}
    sources = {
        "package/package.json": json.dumps(release).encode(),
        "package/index.js": b"console.log('hello from npm')",
    }
    listing = {"name": release["name"], "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    html = {"Content-Type": "text/html"}
    site.pages |= {
        "/simple/pip/": (200, html, f'<a href="{downloads}/pip-1.tar.gz">pip</a>'.encode()),
        "/simple/greeting/": (200, html, f'<a href="{downloads}/greeting-1-py3-none-any.whl">1</a>'.encode()),
        "/greeting-1-py3-none-any.whl": (200, {}, wheel.getvalue()),
        "/@shop%2fgreeting": (200, {"Content-Type": "application/json"}, json.dumps(listing).encode()),
        "/greeting.tgz": (200, {}, _tarball(sources)),
    }


def _tarball(sources):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in sources.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()
