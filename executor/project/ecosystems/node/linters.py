"""Checks in a test script that can never pass, because the repository lacks their settings file."""

from executor.project.ecosystems.node.packages import Package, read_package

_SCRIPT_ENDINGS = ("js", "cjs", "mjs", "ts", "cts", "mts")
_RC_ENDINGS = ("", *(f".{ending}" for ending in ("json", "json5", "yaml", "yml", "toml", *_SCRIPT_ENDINGS)))
_MANIFEST_KEYS = {"eslint": "eslintConfig", "prettier": "prettier"}


def lacks_settings(words: list[str], package: Package) -> bool:
    """Tell whether a command is ESLint, tsc or Prettier with no settings to work from."""
    program, *arguments = words
    if any(word.startswith(("-c", "--config", "--no-eslintrc", "--no-config")) for word in arguments):
        return False
    if program == "tsc":
        names_files = any(word != "--noEmit" for word in arguments)
        return not names_files and not any("tsconfig.json" in folder for folder in package.folder.upward())
    if program == "eslint":
        return not _has_settings("eslint", package)
    # Prettier has defaults, but where ESLint's settings are missing, its own were left out with them.
    stripped = (
        program == "prettier" and "eslint" in package.dependencies and not _has_settings("eslint", package)
    )
    return stripped and not _has_settings("prettier", package)


def _has_settings(tool: str, package: Package) -> bool:
    names = (
        *(f".{tool}rc{end}" for end in _RC_ENDINGS),
        *(f"{tool}.config.{end}" for end in _SCRIPT_ENDINGS),
    )
    return any(path.rpartition("/")[2] in names for path in package.folder.files.paths) or any(
        read_package(folder).value(_MANIFEST_KEYS[tool]) for folder in package.folder.upward()
    )
