"""The set-up command: pip, or the tool whose lock file the project has."""

import re
from dataclasses import dataclass

from executor.project.documents import table
from executor.project.ecosystems import shell
from executor.project.ecosystems.python import poetry, workspace
from executor.project.ecosystems.python.manifest import Manifest, read_manifest, standard_groups
from executor.project.ecosystems.python.needs import Needs, package_name, read_lines
from executor.project.ecosystems.python.suite import Suite
from executor.project.ecosystems.python.versions import DEFAULT_PYTHON, version_without_tag
from executor.project.recipe import Finding, Target


@dataclass(frozen=True)
class Installer:
    manifest: Manifest
    suite: Suite
    needs: Needs
    undeclared: list[str]
    """Packages that the tests need and that the project does not list."""
    python: str | None
    """The version that the project asks for."""
    target: Target

    def setup(self, source: str) -> Finding:
        """Return the set-up command. Its source is the lock file, or `source` if there is none."""
        folder = self.manifest.folder
        if (root := workspace.uv_root(folder)) is not None:
            lock, lines = f"{root}/uv.lock", self._uv(root)
        elif poetry.needs_poetry(folder):
            lock, lines = "poetry.lock", self._poetry()
        elif "pdm.lock" in folder:
            lock, lines = "pdm.lock", self._pdm()
        elif "Pipfile.lock" in folder:
            lock, lines = "Pipfile.lock", self._pipenv()
        else:
            lock, lines = source, self._pip()
        lines = version_without_tag(folder, self.target) + lines
        return Finding("\n".join(lines), folder.path(lock if lock in folder else source))

    def _venv(self, path: str = ".venv") -> str:
        if self.target.windows:
            return f"python -m venv {path}".replace("/", "\\")
        usual = f"python3 -m venv {path}"
        if self.target.contained or not self.python:
            return usual
        return f"python{self.python} -m venv {path} 2>/dev/null || {usual}"

    def _pip_install(self, arguments: list[str], venv: str = ".venv") -> list[str]:
        python = shell.program(venv, "python", self.target)
        # A marker may quote with either mark, and cmd can only pass on the single one.
        words = shell.join(
            [word.replace('"', "'") for word in arguments] if self.target.windows else arguments, self.target
        )
        return [f"{python} -m pip install --no-cache-dir {words}"] if arguments else []

    def _fetch(self, tool: str) -> tuple[list[str], str]:
        """Return the lines that install a tool into a temporary folder, and how to call it."""
        if self.target.windows:
            lines, programs = ['python -m venv "%TEMP%\\ccr-tools"'], "%TEMP%\\ccr-tools\\Scripts\\"
        else:
            lines, programs = ['tools="$(mktemp -d)"', 'python3 -m venv "$tools"'], "$tools/bin/"
        return [
            *lines,
            f'"{programs}python" -m pip install --no-cache-dir --quiet {tool}',
        ], f'"{programs}{tool}"'

    def _in_venv(self, cache_variable: str) -> list[str]:
        """Return the lines that point a tool at `.venv`, and its downloads at the temporary folder."""
        if self.target.windows:
            return ['set "VIRTUAL_ENV=%CD%\\.venv"', f'set "{cache_variable}=%TEMP%\\ccr-tools\\cache"']
        return [f'export VIRTUAL_ENV="$PWD/.venv" {cache_variable}="$tools/cache"']

    def _pip(self) -> list[str]:
        manifest, needs, folder = self.manifest, self.needs, self.manifest.folder
        # By its name, a group is read again when set-up runs again, so a package that the work adds is found.
        has_groups = (self.python or DEFAULT_PYTHON) not in ("3.7", "3.8")
        standard = standard_groups(folder) if has_groups else {}
        groups = [group for group in needs.groups if standard.get(group) == manifest.groups[group]]
        listed = [line for group in needs.groups if group not in groups for line in manifest.groups[group]]
        listed = [line for line in listed if not _is_unused_tool(line, self.suite)]
        if not manifest.file:
            listed += manifest.dependencies + [
                line for e in needs.extras for line in manifest.extras.get(e, [])
            ]
        needs += read_lines(
            folder, [line.replace("file:///${PROJECT_ROOT}", ".").partition("#egg=")[0] for line in listed]
        )
        extras = f"[{','.join(needs.extras)}]" if needs.extras else ""
        # One hash makes pip ask for the hash of everything in that call, which a folder does not have.
        hashed = [name for name in needs.files if "--hash" in folder.text(name)]
        arguments = [
            # An older pip would run `setup.py develop`, which loses a package that is renamed.
            *(
                ["--use-pep517"]
                if "pyproject.toml" not in folder and "package_dir" in folder.text("setup.py")
                else []
            ),
            *(["-e", f".{extras}"] if manifest.file else []),
            *_each("-e", [f"./{path}" for path in needs.folders]),
            *_each("--group", groups),
            *_each("-r", [shell.as_path(name) for name in needs.files if name not in hashed]),
            *needs.requirements,
            *self.undeclared,
        ]
        constraints = _each("-c", [shell.as_path(name) for name in needs.constraints]) if arguments else []
        return [
            self._venv(),
            *self._pip_install(["pip>=25.1"] if groups else []),
            *self._pip_install(_each("-r", [shell.as_path(name) for name in hashed])),
            *self._pip_install(arguments + constraints),
        ]

    def _unlocked(self) -> list[str]:
        """Return pip's arguments for what the tests need beyond the lock file."""
        files = _each("-r", [shell.as_path(name) for name in self.needs.files])
        locked = self.manifest.packages(Needs(self.needs.extras, self.needs.groups))
        return files + [line for line in self.needs.requirements if line not in locked] + self.undeclared

    def _uv(self, root: str) -> list[str]:
        folder = self.manifest.folder
        venv = ".venv" if root == "." else f"{root}/.venv"
        options = _each("--extra", [extra for extra in self.needs.extras if extra in self.manifest.extras])
        options += _each("--group", self.needs.groups)
        if folder.child(root).tool("uv", "workspace"):
            # Members often leave the test tools to the root's groups, and import each other.
            projects = [
                read_manifest(folder.child(root).child(path))
                for path in (".", *workspace.members(folder.child(root)))
            ]
            for_tests = {"test", "tests", "testing"}
            groups = {name for project in projects for name in project.groups} & for_tests
            extras = {name for project in projects for name in project.extras} & for_tests
            options += ["--all-packages", *_each("--group", sorted(groups - {*self.needs.groups}))]
            options += _each("--extra", sorted(extras - {*self.needs.extras}))
        elif self.needs.groups:
            options.insert(0, "--no-default-groups")
        fetch, uv = self._fetch("uv")
        # Naming the interpreter keeps uv from downloading one.
        common = f"--no-cache --compile-bytecode --python {shell.program(venv, 'python', self.target)}"
        common += ".exe" if self.target.windows else ""
        lines = [
            *fetch,
            self._venv(f"--without-pip {venv}"),
            f"{uv} sync {common} {shell.join(options, self.target)}".strip(),
        ]
        if unlocked := self._unlocked():
            lines.append(f"{uv} pip install {common} {shell.join(unlocked, self.target)}")
        return lines

    def _poetry(self) -> list[str]:
        folder = self.manifest.folder
        options = _each("--extras", [extra for extra in self.needs.extras if extra in self.manifest.extras])
        options += _each("--with", self.needs.groups)
        if self.needs.groups:
            options += _each("--without", sorted(self.manifest.groups.keys() - {"main", *self.needs.groups}))
        options += [] if self._poetry_has_package() else ["--no-root"]
        fetch, tool = self._fetch("poetry")
        return [
            *fetch,
            self._venv(),
            *self._in_venv("POETRY_CACHE_DIR"),
            # Poetry refuses a lock file that is older than pyproject.toml. Locking again keeps its versions.
            *(
                [f"({tool} check --lock --quiet || {tool} lock --no-interaction)"]
                if "poetry.lock" in folder
                else []
            ),
            f"{tool} install --no-interaction --compile {shell.join(options, self.target)}",
            *self._pip_install(self._unlocked()),
        ]

    def _poetry_has_package(self) -> bool:
        """Poetry fails on an application that has no package of its name, where it once only warned."""
        folder, module = self.manifest.folder, self.manifest.name.replace("-", "_")
        backend = str(table(folder.pyproject, "build-system").get("build-backend", "poetry"))
        found = any(folder.has_folder(path) or f"{path}.py" in folder for path in (module, f"src/{module}"))
        return found or "packages" in folder.tool("poetry") or "poetry" not in backend

    def _pdm(self) -> list[str]:
        """PDM only reads its lock file. pip installs, so it also finds what the lock file lacks."""
        fetch, tool = self._fetch("pdm")
        pinned = '"%TEMP%\\ccr-tools\\pinned.txt"' if self.target.windows else '"$tools/pinned.txt"'
        venv, *install = self._pip()
        return [
            *fetch,
            venv,
            *self._in_venv("PDM_CACHE_DIR"),
            shell.export("PDM_CHECK_UPDATE", "false", self.target),
            f"{tool} export --no-hashes --output {pinned}",
            *(f"{line} {pinned}" for line in self._pip_install(["--no-deps", "-r"])),
            *install,
        ]

    def _pipenv(self) -> list[str]:
        fetch, tool = self._fetch("pipenv")
        return [
            *fetch,
            self._venv(),
            *self._in_venv("PIPENV_CACHE_DIR"),
            f"{tool} sync --dev",
            *self._pip_install((["-e", "."] if self.manifest.file else []) + self._unlocked()),
        ]


def _is_unused_tool(requirement: str, suite: Suite) -> bool:
    """Whether it is a large tool for documents or releases, which every run would copy and none would use."""
    tool = re.match(
        r"sphinx|furo|myst|mkdocs|pre-commit|tox\b|nox\b|twine|jupyter", package_name(requirement)
    )
    return tool is not None and tool[0].replace("-", "_") not in suite.text


def _each(option: str, values: list[str]) -> list[str]:
    return [word for value in values for word in (option, value)]
