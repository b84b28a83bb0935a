"""What a command finds in its environment: only what is listed here, so none of Oda's secrets."""

import os

from review_app.access import Access

FOR_EVERYONE = ("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "SHELL")
FOLDERS = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
TOOLCHAINS = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "JAVA_HOME", "GOPATH", "GOROOT", "CARGO_HOME")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
FOR_TRUSTED = (*FOLDERS, *TOOLCHAINS, "RUSTUP_HOME", *CERTIFICATES, *PROXIES)
FOR_FULL_ACCESS = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR")

NOBODY_AT_THE_KEYBOARD = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "true",
    "VISUAL": "true",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",
}


def environment_for(access: Access) -> dict[str, str]:
    names = [
        *FOR_EVERYONE,
        *(FOR_TRUSTED if access.readable is None else ()),
        *(FOR_FULL_ACCESS if access.writable is None else ()),
    ]
    temporary = str(access.temporary[0])
    defaults = {"PATH": os.defpath, "LANG": "C.UTF-8", "HOME": temporary, "TMPDIR": temporary}
    return defaults | {name: os.environ[name] for name in names if name in os.environ} | NOBODY_AT_THE_KEYBOARD
