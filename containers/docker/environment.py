"""The environment of a sandbox: the image's own, the proxy, and caches that outlast a segment."""

import posixpath
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from containers.docker.sandbox import CACHE, DEFAULT_PATH, HOME, HOSTNAME, TMP

_CACHES = {
    "XDG_CACHE_HOME": "cache",
    "XDG_DATA_HOME": "data",
    "PYTHONUSERBASE": "local",
    "PIPX_BIN_DIR": "local/bin",
    "UV_TOOL_BIN_DIR": "local/bin",
    "UV_PYTHON_BIN_DIR": "local/bin",
    "npm_config_prefix": "local",
    "npm_config_cache": "npm",
    "COREPACK_HOME": "corepack",
    "PNPM_HOME": "pnpm",
    "YARN_GLOBAL_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GEM_HOME": "gem",
    "BUNDLE_APP_CONFIG": "bundle",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
    "COMPOSER_HOME": "composer",
    "NUGET_PACKAGES": "nuget",
}
_PROGRAMS = ("local/bin", "pnpm", "cargo/bin", "go/bin", "gem/bin")
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0", HOSTNAME, "::1")
_LIBRARIES = ("/usr", "/opt", "/lib", "/lib64", "/bin", "/sbin", "/nix", "/var/lib", "/srv")
_DEFAULTS = {
    "LANG": "C.UTF-8",
    # An engine's virtual machine may show a shared folder as root's, and git would then refuse it.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "safe.directory",
    "GIT_CONFIG_VALUE_0": "*",
}


def sandbox_environment(
    image: Mapping[str, str],
    gateway_url: str,
    bash: str,
    services: Sequence[str] = (),
    *,
    reaches_host: bool = False,
) -> dict[str, str]:
    """With `reaches_host`, a port of the host's is granted, so `localhost` has to go through the proxy."""
    direct = [str(urlsplit(gateway_url).hostname), *services, *(() if reaches_host else _LOOPBACK)]
    env = _DEFAULTS | {name: value for name, value in image.items() if not _is_ours(name)}
    env |= {name: f"{CACHE}/{folder}" for name, folder in _CACHES.items()}
    # Last on PATH, so that nothing a segment installs stands in for the git or bash of a later one.
    env["PATH"] = ":".join([image.get("PATH", DEFAULT_PATH), *(f"{CACHE}/{folder}" for folder in _PROGRAMS)])
    env["MAVEN_OPTS"] = f"{image.get('MAVEN_OPTS', '')} -Dmaven.repo.local={CACHE}/maven/repository".strip()
    # The system's packages are read-only here, so pip falls back on a user install.
    env |= {
        "CCR_CACHE_DIR": CACHE,
        "HOME": HOME,
        "TMPDIR": TMP,
        "SHELL": bash,
        "PIP_BREAK_SYSTEM_PACKAGES": "1",
    }
    proxy = {
        "http_proxy": gateway_url,
        "https_proxy": gateway_url,
        "no_proxy": ",".join(direct),
    }
    env |= proxy | {name.upper(): value for name, value in proxy.items()}
    # Yarn 2 and later, Java and Maven ignore those.
    env |= {"YARN_HTTP_PROXY": gateway_url, "YARN_HTTPS_PROXY": gateway_url}
    env["JAVA_TOOL_OPTIONS"] = " ".join(
        [*env.get("JAVA_TOOL_OPTIONS", "").split(), *_java_proxy(gateway_url, direct)]
    )
    return env


def baked_folders(image: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the image's own homes for packages, each with the place in the cache folder that replaces it."""
    homes = {name.lower(): value.partition(":")[0] for name, value in image.items()}
    pairs = ((homes.get(name.lower(), ""), f"{CACHE}/{folder}") for name, folder in _CACHES.items())
    return [
        (own, ours)
        for own, ours in pairs
        if own.startswith("/") and own.strip("/") not in ("", "usr", "usr/local")
    ]


def library_folders(image: Mapping[str, str]) -> list[str]:
    """Return where the image keeps programs and libraries: the usual folders, and those that it names."""
    named = (
        path
        for name, value in image.items()
        if name.endswith(("PATH", "HOME", "ROOT", "BASE"))
        for path in value.split(":")
    )
    folders = (posixpath.normpath(path).removesuffix("/bin") for path in named if path.startswith("/"))
    elsewhere = ("", "etc", "proc", "sys", "dev", "run", "tmp", "ccr")
    own = (
        path
        for path in folders
        if path and path.split("/")[1] not in elsewhere and path not in ("/home", "/var")
    )
    return list(dict.fromkeys([*_LIBRARIES, *own]))


def _java_proxy(gateway_url: str, direct: Sequence[str]) -> list[str]:
    url = urlsplit(gateway_url)
    address = {"Host": url.hostname, "Port": url.port}
    return [
        *(
            f"-D{scheme}.proxy{part}={value}"
            for scheme in ("http", "https")
            for part, value in address.items()
        ),
        f"-Dhttp.nonProxyHosts={'|'.join(direct).replace('::1', '[::1]')}",
        "-Daether.connector.http.useSystemProperties=true",
    ]


def _is_ours(name: str) -> bool:
    """An image has no say in where requests go, or in whether Claude Code runs its hooks."""
    return name.upper().endswith("_PROXY") or name.startswith(("ANTHROPIC_", "CLAUDE", "CCR_"))
