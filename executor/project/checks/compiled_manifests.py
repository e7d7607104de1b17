"""Read the manifests and lock files of Go, Rust, Maven and Gradle."""

import re
from xml.etree import ElementTree

from executor.project.checks.manifest import BUILD, OVERRIDE, SETTINGS, Manifest, drop, without_empty_tables
from executor.project.documents import Unreadable, parse_toml, strings, table

_CARGO_METADATA = (
    *("version", "authors", "description", "documentation", "readme", "homepage", "repository", "license"),
    *("keywords", "categories", "rust-version"),
)
_CARGO_INDEX_KEYS = {"version", "features", "optional", "default-features", "default_features", "workspace"}
_POM_METADATA = ("version", "name", "description", "url", "licenses", "developers", "contributors", "scm")
_COORDINATES = r"""(?:"[\w.:+-]+"|'[\w.:+-]+'|libs(?:\.\w+)+)"""
_GRADLE_DEPENDENCY = re.compile(
    r"(?:api|\w*[iI]mplementation|\w*[cC]ompileOnly|\w*[rR]untimeOnly)"
    rf"(?: +{_COORDINATES}|\({_COORDINATES}\)|[ (]platform\({_COORDINATES}\)\)?)"
)


def read_go_mod(text: str) -> Manifest:
    manifest, block, rest = Manifest(), "", []
    for line in text.splitlines():
        words = re.findall(r"[()]|[^\s()]+", line.partition("//")[0])
        if words[1:] == ["("] or words == [")"]:
            block = words[0].strip(")")
        elif words:
            verb, *arguments = [block, *words] if block else words
            if verb in ("replace", "use"):
                manifest.install.setdefault(OVERRIDE, []).append(arguments)
            elif verb in ("module", "godebug", "tool", "ignore"):
                rest.append([verb, *arguments])
            elif verb not in ("require", "go", "toolchain", "exclude", "retract"):
                raise Unreadable
    if block:
        raise Unreadable
    manifest.rest = rest
    return manifest


def read_checksums(_: str) -> Manifest:
    """go.sum and Gradle's lock files hold names, versions and checksums, and no place to download from."""
    return Manifest()


def read_cargo_toml(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    workspace, package = table(document, "workspace"), table(document, "package")
    for holder in (document, workspace, *map(table, table(document, "target").values())):
        for key in [key for key in holder if re.fullmatch(r"((dev|build)[-_])?dependencies", key)]:
            for name, wanted in table(holder.pop(key)).items():
                if origin := {k: v for k, v in sorted(table(wanted).items()) if k not in _CARGO_INDEX_KEYS}:
                    manifest.sources.add(f"{name} {origin}")
    drop(package, *_CARGO_METADATA)
    drop(table(workspace, "package"), *_CARGO_METADATA)
    manifest.take(OVERRIDE, document, "patch", "replace")
    manifest.take(BUILD, package, "build", "links")
    manifest.take(BUILD, table(document, "lib"), "proc-macro", "proc_macro")
    manifest.rest = without_empty_tables(document)
    return manifest


def read_cargo_lock(text: str) -> Manifest:
    manifest, packages = Manifest(), parse_toml(text).get("package")
    for package in map(table, packages if isinstance(packages, list) else []):
        source = str(package.get("source", ""))
        if source.startswith(("registry+", "sparse+")):
            manifest.hosts.add(("index", source))
        elif source:
            manifest.sources.add(f"{package.get('name')} {source}")
    return manifest


def read_pom(text: str) -> Manifest:
    if "<!ENTITY" in text:
        raise Unreadable
    try:
        return _read_pom(ElementTree.fromstring(text))
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise Unreadable from error


def _read_pom(project: ElementTree.Element) -> Manifest:
    def flatten(element: ElementTree.Element) -> object:
        return element.tag, element.attrib, (element.text or "").strip(), [flatten(part) for part in element]

    for element in project.iter():
        element.tag = element.tag.rpartition("}")[2]
    manifest, rest = Manifest(), []
    build = str([flatten(part) for part in project if part.tag in ("build", "profiles", "parent")])
    for part in project:
        if part.tag in ("dependencies", "dependencyManagement"):
            manifest.sources |= {path.text or "" for path in part.iter("systemPath")}
        elif part.tag in ("build", "profiles", "parent"):
            manifest.install.setdefault(BUILD, []).append(flatten(part))
        elif part.tag in ("repositories", "pluginRepositories"):
            manifest.install.setdefault(SETTINGS, []).append(flatten(part))
        elif part.tag == "properties":
            for setting in part:
                if f"${{{setting.tag}}}" in build:
                    manifest.install.setdefault(BUILD, []).append(flatten(setting))
                elif not setting.tag.lower().endswith("version"):
                    rest.append(flatten(setting))
        elif part.tag not in _POM_METADATA:
            rest.append(flatten(part))
    manifest.rest = rest
    return manifest


def read_gradle_script(text: str) -> Manifest:
    lines = [line.strip() for line in text.splitlines()]
    code = "\n".join(line for line in lines if line and not _GRADLE_DEPENDENCY.fullmatch(line))
    code = re.sub(r"(?m)^dependencies \{\n\}$\n?", "", code).strip()
    return Manifest(install={"A Gradle script changed in more than its dependencies.": [code]})


def read_version_catalog(text: str) -> Manifest:
    document, manifest = parse_toml(text), Manifest()
    manifest.take(BUILD, table(document, "versions"), *strings(document.get("plugins")))
    manifest.take(BUILD, document, "plugins")
    return manifest
