"""The image that a repository's dev container names or builds. Nothing else of it is used."""

import posixpath
import re
from dataclasses import dataclass, field

import json5

from executor.project.files import ProjectFiles

_USUAL_PATHS = (".devcontainer/devcontainer.json", ".devcontainer.json")
_NOT_REPORTED = {"image", "build", "dockerFile", "context", "name", "$schema", "customizations"}
"""The keys that are used, and those that only matter to an editor."""
_USED_IN_BUILD = {"dockerfile", "context", "args", "target"}
_IMAGE_NAME = re.compile(r"[A-Za-z0-9][\w.:/@-]{0,400}", re.ASCII)
_MOST_CHARACTERS = 100_000
"""The parser is slow, and real files are a small part of this."""


@dataclass(frozen=True)
class DevContainer:
    """It has either an image or a Dockerfile. Paths are relative to the repository's root."""

    image: str | None = None
    dockerfile: str | None = None
    context: str | None = None
    """The root itself is `.`."""
    build_args: dict[str, str] = field(default_factory=dict)
    target: str | None = None
    left_out: tuple[str, ...] = ()
    """The keys that ccr does not use, such as host commands, mounts, privileges and features."""


def find_devcontainer(files: ProjectFiles) -> str | None:
    """Return the path of the dev container's file. Of several named ones, it is the first by name."""
    named = sorted(
        path for path in files.paths if re.fullmatch(r"\.devcontainer/[^/]+/devcontainer\.json", path)
    )
    return next((path for path in (*_USUAL_PATHS, *named) if path in files), None)


def read_devcontainer(files: ProjectFiles, path: str) -> DevContainer:
    """Read a devcontainer.json. Raises ValueError if it is missing, malformed or gives no image to use."""
    path = posixpath.normpath(path)
    config = _parse(files, path)
    build = config.get("build", {})
    if not isinstance(build, dict):
        raise ValueError(f"`build` in {path} must be an object.")
    left_out = [key for key, value in config.items() if key not in _NOT_REPORTED and value not in ([], {})]
    left_out += [f"build.{key}" for key in build if key not in _USED_IN_BUILD]
    if dockerfile := _text(build.get("dockerfile", config.get("dockerFile")), "dockerfile", path):
        dockerfile = _inside(dockerfile, "dockerfile", path)
        if dockerfile not in files:
            raise ValueError(
                f"{path} names the Dockerfile {dockerfile!r}, which the repository does not have."
            )
        context = _text(build.get("context", config.get("context")), "context", path) or "."
        arguments = build.get("args", {})
        if not isinstance(arguments, dict):
            raise ValueError(f"`build.args` in {path} must be an object.")
        values = {name: _text(value, f"build.args.{name}", path) or "" for name, value in arguments.items()}
        left_out += [f"build.args.{name}" for name, value in values.items() if "${" in value]
        return DevContainer(
            dockerfile=dockerfile,
            context=_inside(context, "context", path),
            build_args={name: value for name, value in values.items() if "${" not in value},
            target=_text(build.get("target"), "build.target", path),
            left_out=tuple(left_out),
        )
    image = _text(config.get("image"), "image", path)
    if not image:
        why = "uses Docker Compose, which ccr does not run" if "dockerComposeFile" in config else ""
        raise ValueError(f"{path} {why or 'names no image and no Dockerfile'}. Name an image with `--image`.")
    if not _IMAGE_NAME.fullmatch(image):
        raise ValueError(f"`image` in {path} is not the name of an image. Name one with `--image`.")
    return DevContainer(image=image, left_out=tuple(left_out))


def _parse(files: ProjectFiles, path: str) -> dict[str, object]:
    text = files.text(path)
    if text is None:
        raise ValueError(f"The repository has no file {path}.")
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"{path} is too large for a dev container's file.")
    try:
        config = json5.loads(text)
    except (ValueError, RecursionError) as error:
        line = re.match(r"<string>:(\d+)", str(error))
        raise ValueError(f"{path} is not valid JSON{f' at line {line[1]}' if line else ''}.") from None
    if not isinstance(config, dict):
        raise ValueError(f"{path} must hold a JSON object.")
    return config


def _text(value: object, key: str, path: str) -> str | None:
    """Return a string. `${localEnv:NAME:default}` gives its default, and never the host's variable."""
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise ValueError(f"`{key}` in {path} must be a string.")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{(?:localEnv|env):\w+:([^}]*)\}", r"\1", text)


def _inside(value: str, key: str, path: str) -> str:
    """Resolve a path from the dev container's file, and refuse one that leaves the repository."""
    relative = value.replace("\\", "/")
    if relative.startswith("${localWorkspaceFolder}"):
        resolved = posixpath.normpath("./" + relative.removeprefix("${localWorkspaceFolder}"))
    else:
        resolved = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
    if resolved.partition("/")[0] in ("", "..") or re.search(r":|\$\{", resolved):
        raise ValueError(f"`{key}` in {path} must be a path inside the repository, and {value!r} is not.")
    return resolved
