"""Cargo packages and workspaces."""

import re

from executor.project.documents import parse_or_empty, parse_toml
from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.shell import remove_cache
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target

_TOOLCHAIN_FILES = ("rust-toolchain", "rust-toolchain.toml")
_INPUTS = (
    "**/Cargo.toml",
    "**/Cargo.lock",
    "**/.cargo/config",
    "**/.cargo/config.toml",
    "**/rust-toolchain*",
)


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    here = Folder(files, folder)
    if "Cargo.toml" not in here:
        return None
    source = here.path("Cargo.toml")
    notes = []
    manifest = parse_or_empty(parse_toml, here.text("Cargo.toml"))
    if not manifest:
        notes.append(f"{source} is empty or is not valid TOML. If Cargo fails, give --setup and --test.")

    image = Finding("rust:1", source)
    cargo, setup = "cargo", []
    if toolchain := _toolchain(here):
        if re.fullmatch(r"1\.[0-9]{1,3}(\.[0-9]{1,2})?|stable", toolchain.value):
            image = Finding(f"rust:{toolchain.value.replace('stable', '1')}", toolchain.source)
            # rustup would add the file's components to the read-only image. The image sets RUST_VERSION.
            variable = 'RUSTUP_TOOLCHAIN="${RUST_VERSION:-}"'
        else:
            notes.append(
                f"{toolchain.source} asks for a toolchain that has no official image, so rustup fetches it. "
                "An image that has it, named with --image and --setup, is faster."
            )
            variable = 'RUSTUP_HOME="$XDG_CACHE_HOME/rustup"'
            setup = [f"{variable} rustup toolchain install --no-self-update"] if target.contained else []
        if target.contained:
            cargo = f"{variable} cargo"

    # Cargo finds the workspace's root by itself, and fetches for all its members.
    setup.append(f"{cargo} fetch")
    if target.contained:
        # Cargo unpacks these again from the archives that it keeps.
        setup.append(remove_cache("$CARGO_HOME/registry/src"))
    members = manifest.get("workspace")
    everything = isinstance(members, dict) and "default-members" not in members
    *_, top = here.upward()
    return Recipe(
        image=image,
        setup=Finding("\n".join(setup), source),
        # A `path` dependency may lie anywhere in the repository.
        inputs=here.inputs(top, *_INPUTS),
        test=Finding(f"{cargo} test --offline{' --workspace' if everything else ''}", source),
        notes=tuple(notes),
    )


def _toolchain(here: Folder) -> Finding | None:
    """Find the channel that the nearest toolchain file asks for. The older file may hold it bare."""
    for folder in here.upward():
        if name := folder.first(*_TOOLCHAIN_FILES):
            text = folder.text(name)
            table = parse_or_empty(parse_toml, text).get("toolchain")
            channel = table.get("channel", "stable") if isinstance(table, dict) else text.strip()
            return Finding(str(channel), folder.path(name))
    return None
