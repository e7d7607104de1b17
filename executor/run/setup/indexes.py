"""Finds the package indexes that the user's own pip and npm are set to use. They may be private ones.

Both tools are asked in an empty folder, since in a checkout they would obey the repository's own files.
"""

import ast
import functools
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from containers.gateway import HostRule
from containers.gateway.allow_hosts import authority, canonical_host, literal_scope
from executor.programs import find_program

_SECONDS = 20
_PAGE_SECONDS = 5
_PAGE_BYTES = 1 << 16


@dataclass(frozen=True)
class Indexes:
    hosts: list[HostRule] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    """They lead the same tools in a sandbox to these indexes, and hold no credential."""


@functools.cache
def users_indexes() -> tuple[Indexes, Indexes]:
    """Return pip's and npm's."""
    with tempfile.TemporaryDirectory(prefix="ccr-indexes-") as name, ThreadPoolExecutor(2) as pool:
        Path(name, "package.json").write_text("{}")  # Without one, npm looks for a project further up.
        pip, npm = pool.submit(_of_pip, name), pool.submit(_of_npm, name)
        return pip.result(), npm.result()


def _of_pip(folder: str) -> Indexes:
    if not (python := sys.executable if find_spec("pip") else find_program("python3")):
        return Indexes()
    pip, settings = [python, "-I", "-m", "pip"], dict[str, str]()
    listing = re.findall(
        r"^(\S+)\.([a-z-]+)=(['\"].*)$", _ask([*pip, "config", "list"], folder), re.MULTILINE
    )
    for wanted in ("global", "install", ":env:"):
        settings |= {key: ast.literal_eval(value) for section, key, value in listing if section == wanted}
    main = _web_urls(settings.get("index-url", ""))[:1]
    extra = _web_urls(settings.get("extra-index-url", ""))
    variables = {
        **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PDM_PYPI_URL"), " ".join(main)),
        **dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX"), " ".join(extra)),
        "PIP_TRUSTED_HOST": " ".join(settings.get("trusted-host", "").split()),
    }
    if not main:
        usage = _ask([*pip, "install", "--help"], folder).partition("--index-url")[2]
        main = _web_urls(re.sub(r"\s", "", usage).partition("(default")[2].partition(")")[0])
    files = (_linked_from(f"{url.rstrip('/')}/pip/", r'href="([^"]+)"') for url in main + extra)
    return _indexes([*main, *extra, *(url for found in files for url in found)], variables)


def _of_npm(folder: str) -> Indexes:
    npm = find_program("npm")
    # With --json, npm leaves out a registry whose URL holds a login.
    listing = _ask([npm, "config", "list", "--long", "--no-update-notifier"], folder) if npm else ""
    settings = re.findall(r'^((?:@\S+:)?registry) = "(.*)"', listing, re.MULTILINE)
    registries = {key: url for key, value in settings for url in _web_urls(value)}
    variables, files = {f"npm_config_{key}": url for key, url in registries.items()}, []
    if main := registries.get("registry", "").rstrip("/"):
        variables |= dict.fromkeys(("COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"), main)
        files = _linked_from(f"{main}/npm/latest", r'"tarball":\s*"([^"]+)"')
    return _indexes([*registries.values(), *files], variables)


def _ask(argv: list[str], folder: str) -> str:
    """Return what a tool prints. One that does not work has no index to tell of."""
    try:
        done = subprocess.run(
            argv,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout


def _web_urls(text: str) -> list[str]:
    """Return the http and https URLs among the words of `text`, without their credentials and queries."""
    found = []
    for word in text.split():
        with suppress(ValueError):
            url = urlsplit(word)
            if url.scheme in ("http", "https") and (host := canonical_host(url.hostname or "")):
                # In a sandbox 127.0.0.1 is its own, and only the name goes to the proxy.
                name = "localhost" if literal_scope(host) == "loopback" else host
                found.append(f"{url.scheme}://{authority(name, url.port)}{url.path}")
    return found


def _linked_from(page: str, link: str) -> list[str]:
    """Return the first file that a package's page links to, since an index may keep files on another host."""
    from urllib.request import urlopen

    with suppress(OSError, HTTPException, ValueError), urlopen(page, timeout=_PAGE_SECONDS) as answer:
        if found := re.search(link, answer.read(_PAGE_BYTES).decode(errors="replace")):
            urls = _web_urls(urljoin(answer.url, found[1]))
            # A page has no say over this machine's own ports.
            return [url for url in urls if urlsplit(url).hostname != "localhost"]
    return []


def _indexes(urls: list[str], variables: dict[str, str]) -> Indexes:
    parts = map(urlsplit, urls)
    rules = (HostRule(str(url.hostname), url.port or (443 if url.scheme == "https" else 80)) for url in parts)
    return Indexes(list(dict.fromkeys(rules)), {name: value for name, value in variables.items() if value})
