"""Read the lock files of uv, Poetry, PDM and Pipenv, and pylock.toml."""

import re
from urllib.parse import unquote

from executor.project.checks.manifest import SETTINGS, Manifest
from executor.project.documents import Table, keyed_strings, parse_json, parse_toml, table

_ELSEWHERE = (
    "git",
    "hg",
    "svn",
    "bzr",
    "vcs",
    "url",
    "path",
    "file",
    "directory",
    "archive",
    "ref",
    "revision",
)


def normalise(name: object) -> str:
    return re.sub(r"[-_.]+", "-", str(name)).lower()


def read_toml_lock(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    packages = document.get("package", document.get("packages"))
    for package in map(table, packages if isinstance(packages, list) else []):
        name = normalise(package.get("name"))
        _add_source(manifest, name, table(package, "source"))
        manifest.sources |= {f"{name} {package[key]}" for key in _ELSEWHERE if key in package}
        if "index" in package:
            manifest.hosts.add(("index", str(package["index"])))
        downloads = {key: package.get(key) for key in ("sdist", "wheels", "files")}
        for keys, value in keyed_strings(downloads):
            if keys[-1] in ("url", "path"):
                _add_download(manifest, name, value)
    return manifest


def _add_source(manifest: Manifest, name: str, source: Table) -> None:
    if not source:
        manifest.hosts.add(("index", ""))
    elif set(source) == {"registry"} and "://" in str(source["registry"]):
        manifest.hosts.add(("index", str(source["registry"])))
    elif source.get("type") == "legacy":
        manifest.hosts.add(("index", str(source.get("url"))))
    elif set(source) in ({"editable"}, {"virtual"}):
        manifest.members.add(name)
        manifest.pinned[f"link {name}"] = list(source.values())
    else:
        manifest.sources.add(f"{name} {source}")


def _add_download(manifest: Manifest, name: str, url: str) -> None:
    match = re.fullmatch(r"(https?://[^/]+)/(?:[^?#]*/)?([^/?#]+)(?:#.*)?", url)
    if match and re.match(rf"{re.escape(name)}-v?\d", normalise(unquote(match[2]))):
        manifest.hosts.add(("files", match[1]))
    else:
        manifest.sources.add(f"{name} {url}")


def read_pipfile_lock(text: str) -> Manifest:
    document, manifest = parse_json(text), Manifest()
    manifest.take(SETTINGS, table(document.pop("_meta", None)), "sources")
    for group in map(table, document.values()):
        for name, entry in group.items():
            manifest.sources |= {f"{name} {table(entry)[key]}" for key in _ELSEWHERE if key in table(entry)}
    return manifest
