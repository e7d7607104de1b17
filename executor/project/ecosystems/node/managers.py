"""Which package manager a workspace uses, how it is fetched, and how it installs.

A manager comes from the npm registry by way of npm. Corepack is not used: Node 25 dropped it, its
shims go into the image's read-only folders, and it may ask the registry for a version at test time.
"""

import re
from dataclasses import dataclass

from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.node.packages import PNPM_WORKSPACE, Package, Workspace, read_yaml
from executor.project.ecosystems.shell import remove_cache
from executor.project.recipe import Target

LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
_SETTINGS_FILES = {PNPM_WORKSPACE: "pnpm", ".yarnrc.yml": "yarn", "bunfig.toml": "bun"}
_VERSION = r"[0-9]{1,4}(?:\.[0-9]{1,4}){0,2}(?:-[a-z]+\.[0-9]{1,4})?"
_PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
_TOOLS = "$CCR_CACHE_DIR/node-tools"
_PNPM_STORE = "$XDG_CACHE_HOME/pnpm-store"
_QUIET = "--no-audit --no-fund"


@dataclass(frozen=True)
class Manager:
    name: str
    version: str
    """A whole version or its first numbers. It is empty for npm, which comes with Node."""
    source: str
    vendored: bool = False
    """Whether the repository holds its own release of Yarn, to which any other Yarn hands over."""

    unconfigured: bool = False
    """Whether the repository has neither Yarn's lock file nor its settings."""

    @property
    def major(self) -> int:
        return int(re.split(r"[.-]", self.version)[0] or 0)

    @property
    def berry(self) -> bool:
        """Whether this is Yarn 2 or later, which has little but its name in common with Yarn 1."""
        return self.name == "yarn" and self.major > 1

    def environment_lines(self, target: Target) -> list[str]:
        """Return what a command must start with to find the manager that set-up fetched, and its packages."""
        lines = self._path_lines(target)
        if self.berry and self.unconfigured:
            # Nothing shows that the project works with Plug'n'Play, and many tools do not.
            linker = "YARN_NODE_LINKER=node-modules"
            lines.append(f'set "{linker}"' if target.windows else f"export {linker}")
        return lines

    def _path_lines(self, target: Target) -> list[str]:
        if self.name == "npm" or target.windows:
            return []
        if not target.contained:
            return [f'export PATH="{_TOOLS}/bin:$PATH"']
        # Global programs come last on a sandbox's PATH, after the Yarn 1 of the official image.
        return ['export PATH="$npm_config_prefix/bin:$PATH"'] if self.berry and not self.vendored else []


def find_manager(root: Package, notes: list[str]) -> Manager:
    folder = root.folder
    locks = [lock for lock in LOCK_FILES if lock in folder]
    name, version = _declared(root, notes)
    source = root.source
    if not name and (telling := folder.first(*LOCK_FILES, *_SETTINGS_FILES)):
        name, source = (LOCK_FILES | _SETTINGS_FILES)[telling], folder.path(telling)
        if len({LOCK_FILES[lock] for lock in locks}) > 1:
            notes.append(
                f"{root.source} names no package manager and has the lock files of several, "
                f"so {name} is used. Name another with --setup and --test."
            )
    if name in ("", "npm"):
        return Manager("npm", "", source)
    version = version or _version_in(root.string("volta", name)) or _implied_version(root, name)
    release = read_yaml(folder, ".yarnrc.yml").get("yarnPath")
    vendored = name == "yarn" and isinstance(release, str) and release in folder
    return Manager(name, version, source, vendored, not folder.first("yarn.lock", ".yarnrc.yml"))


def _declared(root: Package, notes: list[str]) -> tuple[str, str]:
    name, _, version = root.string("packageManager").lstrip("^").partition("@")
    if not name:
        name, version = (root.string("devEngines", "packageManager", key) for key in ("name", "version"))
    if name and name not in LOCK_FILES.values():
        notes.append(
            f"{root.source} names a package manager that ccr does not know. Give --setup and --test."
        )
        return "", ""
    return name, _version_in(version)


def _version_in(text: str) -> str:
    """Return an exact version as it is, and the major version at which a range starts."""
    if exact := re.fullmatch(rf"({_VERSION})(?:\+.*)?", text):
        return exact[1]
    major = re.match(r"[\^~>= ]*([0-9]{1,4})", text)
    return major[1] if major else ""


def _implied_version(root: Package, name: str) -> str:
    """Choose a release that reads the lock file as it stands."""
    if name == "pnpm":
        lock = re.search(r"^lockfileVersion: ['\"]?([0-9.]+)", root.folder.text("pnpm-lock.yaml"), re.M)
        asked = _version_in(root.string("engines", "pnpm")).split(".")[0]
        newer = (
            asked if asked.isdigit() and int(asked) >= 9 and ">" not in root.string("engines", "pnpm") else ""
        )
        return _PNPM_FOR_LOCK.get(lock[1] if lock else "") or newer or "10"
    if name == "yarn":
        if berry := re.search(r"^__metadata:\n +version: ([0-9]{1,3})", root.folder.text("yarn.lock"), re.M):
            return "4" if int(berry[1]) > 6 else "3" if int(berry[1]) > 4 else "2"
        return "4" if ".yarnrc.yml" in root.folder and "yarn.lock" not in root.folder else "1"
    return "1"


def setup_lines(manager: Manager, workspace: Workspace, here: Folder, target: Target) -> list[str]:
    lines = [*manager.environment_lines(target), *_fetch_manager(manager, target)]
    root = workspace.root.folder
    if manager.berry and target.contained and "npmRegistryServer" not in read_yaml(root, ".yarnrc.yml"):
        # Yarn ignores npm's settings, and so would miss the user's mirror.
        lines.append('export YARN_NPM_REGISTRY_SERVER="$(npm config get registry --global)"')
    lines += (here.run_in(root, line, target) for line in _install(manager, root, target))
    if target.contained:
        if _downloads_nothing(workspace):
            # A later set-up, for a first dependency, may reach only the hosts that this one reached.
            yarn_1 = manager.name == "yarn" and not manager.berry
            lines.append(f"{'yarn info yarn name' if yarn_1 else 'npm ping --fetch-retries=0'} || true")
        lines.append(remove_cache("$npm_config_cache", *_download_caches(manager, root)))
    return lines


def _downloads_nothing(workspace: Workspace) -> bool:
    """Tell whether every dependency lies in the repository, as it does with Yarn's cache committed."""
    own = {package.string("name") for package in workspace.members}
    return any(path.startswith(".yarn/cache/") for path in workspace.root.folder.contents) or not any(
        name not in own and not re.match(r"(workspace|file|link|portal|git\S*?):|\.", spec)
        for package in workspace.packages
        for name, spec in package.dependencies.items()
    )


def _fetch_manager(manager: Manager, target: Target) -> list[str]:
    if manager.name == "npm" or target.windows:
        return []
    install = f"npm install --global {_QUIET}" + ("" if target.contained else f' --prefix "{_TOOLS}"')
    if manager.name == "yarn" and (manager.vendored or not manager.berry):
        return [f"command -v yarn || {install} yarn@1"]
    if manager.berry:
        package = "@yarnpkg/cli-dist"
        # Yarn has not put every release on the npm registry.
        nearest = f" || {install} {package}@{manager.major}" if "." in manager.version else ""
        return [f"{install} {package}@{manager.version}{nearest}"]
    fetch = f"{install} {manager.name}@{manager.version}"
    # Bun needs no Node, so where Bun is, npm may be missing.
    return [f"command -v bun || {fetch}" if manager.name == "bun" else fetch]


def _install(manager: Manager, root: Folder, target: Target) -> list[str]:
    """The lock file is obeyed but not frozen: an agent with no network cannot add a dependency to it."""
    if manager.name == "npm":
        install = f"npm install --no-save {_QUIET}"
        # Peers that were never locked drift apart, which npm forgave before version 7.
        locked = root.first("package-lock.json", "npm-shrinkwrap.json")
        return [install if locked else f"({install} || {install} --legacy-peer-deps)"]
    if manager.name == "pnpm":
        # With its home on another mount, pnpm would put its store in the workspace.
        # pnpm 11 refuses any global command unless its own folder of programs is on PATH.
        store = f'PATH="$PATH:$PNPM_HOME/bin" pnpm config set --global store-dir "{_PNPM_STORE}"'
        return [*([store] if target.contained else []), "pnpm install --no-frozen-lockfile"]
    if manager.berry:
        return ["yarn install --no-immutable"]
    if manager.name == "yarn":
        return ["yarn install --pure-lockfile --non-interactive"]
    return ["bun install --no-save"]


def _download_caches(manager: Manager, root: Folder) -> list[str]:
    """Name the manager's folders in a sandbox that the tests do not need."""
    if manager.berry:
        settings = read_yaml(root, ".yarnrc.yml")
        unpacked = manager.unconfigured or settings.get("nodeLinker") in ("node-modules", "pnpm")
        # Plug'n'Play loads packages straight from the cache.
        in_use = not unpacked and settings.get("enableGlobalCache", manager.major >= 4)
        return [] if in_use else ["$YARN_GLOBAL_FOLDER"]
    return {
        "pnpm": [_PNPM_STORE, "$XDG_CACHE_HOME/pnpm"],
        "yarn": ["$XDG_CACHE_HOME/yarn"],
        "bun": ["$BUN_INSTALL_CACHE_DIR"],
    }.get(manager.name, [])
