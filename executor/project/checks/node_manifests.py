"""Read package.json and the lock files of npm, Yarn, pnpm and Bun."""

import re
from urllib.parse import unquote

from executor.project.checks.manifest import (
    BUILD,
    INSTALL_SCRIPT,
    OVERRIDE,
    PLUGIN,
    SETTINGS,
    Manifest,
    drop,
    without_empty_tables,
)
from executor.project.documents import (
    Table,
    Unreadable,
    parse_json,
    parse_yaml,
    table,
)

LIFECYCLE_SCRIPTS = (
    *("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"),
    *("predependencies", "dependencies", "postdependencies", "pnpm:devPreinstall"),
)
_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_METADATA = (
    *("version", "description", "keywords", "author", "contributors", "maintainers", "license", "homepage"),
    *("repository", "bugs", "funding", "private", "files", "engines", "peerDependenciesMeta", "types"),
)
_RUNNER_PROGRAM = re.compile(
    r"node|npm|npx|yarn|pnpm|bun|_?mocha|jest|vitest|tape?|ava|jasmine|c8|nyc|tsx|(ba)?sh"
)
_RANGE = re.compile(r"(?!\.)(?!.*\.(?:tgz|tar|tar\.gz)$)[\w .*^~<>=|+-]*", re.IGNORECASE)
_TARBALL = re.compile(r"(https?://[^?#]+?)/((?:@[\w.-]+/)?[\w.-]+)/-/(?:@[\w.-]+/)?[\w.+-]+\.tgz(?:#\w+)?")


def _add_dependency(manifest: Manifest, name: str, wanted: object) -> None:
    protocol, _, version = str(wanted).rpartition(":")
    if not (
        isinstance(wanted, str) and _RANGE.fullmatch(version) and protocol in ("", "catalog", "workspace")
    ):
        manifest.sources.add(f"{name}@{wanted}")
    elif protocol == "workspace":
        manifest.members.add(name)


def read_package_json(text: str) -> Manifest:
    document, manifest = parse_json(text), Manifest()
    for key in _DEPENDENCY_TABLES:
        if not isinstance(dependencies := document.pop(key, {}), dict):
            manifest.sources.add(f"{key} {dependencies}")
        for name, wanted in table(dependencies).items():
            _add_dependency(manifest, name, wanted)
    drop(document, *_METADATA)
    manifest.take(INSTALL_SCRIPT, table(document, "scripts"), *LIFECYCLE_SCRIPTS)
    manifest.take(OVERRIDE, document, "overrides", "resolutions", "patchedDependencies")
    manifest.take(SETTINGS, document, "pnpm", "packageManager", "devEngines", "workspaces", "installConfig")
    manifest.take(SETTINGS, document, "trustedDependencies", "dependenciesMeta", "catalog", "catalogs")
    manifest.take(BUILD, document, "gypfile")
    programs = table(document, "bin")
    manifest.take(PLUGIN, programs, *sorted(filter(_RUNNER_PROGRAM.fullmatch, programs)))
    manifest.rest = without_empty_tables(document)
    return manifest


def read_pnpm_workspace(text: str) -> Manifest:
    document, manifest = parse_yaml(text), Manifest()
    for catalog in (document.pop("catalog", None), *table(document.pop("catalogs", None)).values()):
        for name, wanted in table(catalog).items():
            _add_dependency(manifest, name, wanted)
    manifest.take(SETTINGS, document, *sorted(document))
    return manifest


def _add_alias(manifest: Manifest, name: str, real_name: str) -> None:
    # Packages on the index use names such as string-width-cjs to hold two releases of one package.
    if name != real_name and not re.fullmatch(rf"{re.escape(real_name)}-(cjs|esm|v?\d+)", name):
        manifest.sources.add(f"{name}@npm:{real_name}")


def _add_download(manifest: Manifest, name: str, url: str) -> None:
    match = _TARBALL.fullmatch(unquote(url))
    if match and ".." not in match[0].split("/"):
        manifest.hosts.add(("index", match[1]))
        _add_alias(manifest, name, match[2])
    else:
        manifest.sources.add(f"{name}@{url}")


def _split(descriptor: str) -> tuple[str, str]:
    """Split "@scope/name@range" into the name and the range."""
    name, _, wanted = descriptor[1:].partition("@")
    return descriptor[:1] + name, wanted


def read_npm_lock(text: str) -> Manifest:
    document, manifest = parse_json(text), Manifest()
    entries = [(path, table(entry)) for path, entry in table(document, "packages").items()]
    nested: list[Table] = [document]
    while nested:
        for name, entry in table(nested.pop(), "dependencies").items():
            nested.append(table(entry))
            entries.append((f"node_modules/{name}", table(entry)))
    for path, entry in entries:
        if "node_modules/" not in path:
            continue
        name, version = path.rpartition("node_modules/")[2], str(entry.get("version", ""))
        if ".." in path.split("/"):
            manifest.sources.add(path)
        if entry.get("link") or version.startswith("file:"):
            manifest.members.add(name)
            manifest.pinned[f"link {path}"] = entry.get("resolved", version)
            continue
        if version.startswith("npm:"):
            _add_alias(manifest, name, _split(version.removeprefix("npm:"))[0])
        else:
            _add_dependency(manifest, name, version)
        _add_alias(manifest, name, str(entry.get("name", name)))
        if "resolved" in entry:
            _add_download(manifest, name, str(entry["resolved"]))
        else:
            manifest.hosts.add(("index", ""))
        # npm links programs as the lock file says, without asking the package.
        if programs := table(entry, "bin"):
            manifest.pinned[f"bin {name}@{version}"] = {
                k: str(v).removeprefix("./") for k, v in programs.items()
            }
        taken = [each for each in programs if _RUNNER_PROGRAM.fullmatch(each) and each.strip("_") not in name]
        manifest.sources |= {f"{name} as {program}" for program in taken}
    return manifest


def read_yarn_lock(text: str) -> Manifest:
    if re.search(r"(?m)^__metadata:", text):
        return _read_berry_lock(text)
    manifest, names = Manifest(), list[str]()
    for line in text.splitlines():
        words = line.replace('"', "").strip()
        if not words or words.startswith("#"):
            continue
        if not line.startswith(" "):
            if not words.endswith(":"):
                raise Unreadable
            descriptors = [_split(each.strip()) for each in words.removesuffix(":").split(",")]
            names = [name for name, _ in descriptors]
            for name, wanted in descriptors:
                if not wanted.startswith("npm:"):
                    _add_dependency(manifest, name, wanted)
        elif match := re.fullmatch(r"resolved:?\s+(.*)", words):
            for name in names:
                _add_download(manifest, name, match[1])
    return manifest


def _add_resolution(manifest: Manifest, name: str, resolution: str) -> None:
    real_name, version = _split(resolution)
    if version.startswith(("workspace:", "link:")):
        if version != "workspace:.":
            manifest.members.add(name)
    elif not re.fullmatch(r"patch:[^#]*#(?:optional!|~)?builtin<compat/\w+>.*", version):
        _add_dependency(manifest, name, version.removeprefix("npm:"))
    _add_alias(manifest, name, real_name)


def _read_berry_lock(text: str) -> Manifest:
    manifest = Manifest()
    for descriptors, entry in parse_yaml(text).items():
        if descriptors != "__metadata":
            resolution = str(table(entry).get("resolution"))
            for descriptor in descriptors.split(", "):
                _add_resolution(manifest, _split(descriptor)[0], resolution)
            manifest.pinned[f"bin {resolution}"] = table(entry, "bin")
    return manifest


def read_pnpm_lock(text: str) -> Manifest:
    stream, manifest = parse_yaml(text), Manifest()
    for document in (stream, table(stream, "0")):
        manifest.take(OVERRIDE, document, "overrides", "patchedDependencies", "pnpmfileChecksum")
        holders = [document]
        for section in ("importers", "packages", "snapshots"):
            holders += map(table, table(document, section).values())
        for key, entry in table(document, "packages").items():
            resolution = table(entry, "resolution")
            if set(resolution) - {"integrity", "tarball"}:
                manifest.sources.add(f"{key} {resolution}")
            elif "tarball" in resolution:
                _add_download(manifest, _split(key.lstrip("/"))[0], str(resolution["tarball"]))
            else:
                manifest.hosts.add(("index", ""))
        for name, wanted in (
            item for h in holders for key in _DEPENDENCY_TABLES[:3] for item in table(h, key).items()
        ):
            version = str(table(wanted).get("version", wanted)).partition("(")[0].lstrip("/")
            if re.match(r"\d[^@/:_]*(_|$)|link:", version):
                version = f"{name}@{version.partition('_')[0]}"
            _add_resolution(manifest, name, version)
    return manifest


def read_bun_lock(text: str) -> Manifest:
    # The file is JSON but for trailing commas, and a JSON5 parser is too slow for its size.
    document, manifest = parse_json(re.sub(r",(?=\s*[}\]])", "", text)), Manifest()
    manifest.take(OVERRIDE, document, "overrides", "patchedDependencies", "trustedDependencies")
    for path, entry in table(document, "packages").items():
        if not isinstance(entry, list) or not entry:
            raise Unreadable
        parts = path.split("/")
        name = "/".join(parts[-2:]) if parts[-2:][0].startswith("@") else parts[-1]
        _add_resolution(manifest, name, str(entry[0]))
        if entry[1:] and isinstance(entry[1], str) and entry[1]:
            _add_download(manifest, name, entry[1])
        else:
            manifest.hosts.add(("index", ""))
        manifest.pinned[f"bin {entry[0]}"] = [table(part).get("bin") for part in entry if table(part)]
    return manifest
