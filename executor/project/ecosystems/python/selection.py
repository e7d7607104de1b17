"""Which of a project's extras, groups and requirements files its tests need."""

import re
from dataclasses import replace

from executor.project.ecosystems.python.environment import Environment
from executor.project.ecosystems.python.manifest import Manifest
from executor.project.ecosystems.python.needs import Needs, package_name, read_lines, requirements_files
from executor.project.ecosystems.python.runner import Runner, pytest_settings
from executor.project.ecosystems.python.suite import Suite

_FOR_TESTS = re.compile(r"(dev-)?(unit-?)?(tests?|testing|pytest)(-(core|base|deps|dev))?")
_FOR_DEVELOPMENT = re.compile(r"dev|devel|develop|development|local|ci")
_MANAGERS = ("poetry", "pdm", "pipenv", "uv", "pip")
_NOT_A_FEATURE = re.compile(r"(docs?|dev|lint|typing|release|bench(marks?)?|examples?)\b")
_TASK_FILE = re.compile(r"Makefile|[Jj]ustfile|\.github/workflows/(ci|tests?|main)\.ya?ml")
_ALL_EXTRAS = re.compile(r"\b(uv (sync|run)|(poetry|pdm) (install|sync))\b.*(--all-extras|-G ?:all)")
_PACKAGE_OF_MODULE = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "PIL": "pillow",
    "pkg_resources": "setuptools",
    "rest_framework": "djangorestframework",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}
_TEST_LIBRARIES = {
    *("freezegun", "hypothesis", "mock", "parameterized", "pretend", "pytest", "pytest-asyncio"),
    *(
        "pytest-mock",
        "pyyaml",
        "requests-mock",
        "responses",
        "setuptools",
        "testfixtures",
        "typing-extensions",
    ),
}
"""The only packages that an import alone gets installed. Any other name could be anybody's on the index."""
_PLUGINS_BY_SETTING = {
    "pytest-cov": r"--cov\b|--no-cov",
    "pytest-xdist": r"[\s']-n\s?(\d|auto|logical|')|--numprocesses|--dist\b",
    "pytest-timeout": r"--timeout|'timeout':",
    "pytest-asyncio": r"asyncio[_-]mode",
    "pytest-benchmark": r"--benchmark-",
    "pytest-django": r"(?i)django_settings_module|--ds\b",
}
_PLUGINS_BY_USE = {"pytest-mock": r"def test\w*\([^)]*\bmocker\b", "pytest-asyncio": r"pytest\.mark\.asyncio"}


def declared_needs(manifest: Manifest, suite: Suite, environment: Environment | None) -> Needs:
    """Take what tox or Hatch installs, or else what is named for the tests, or else for development."""
    main = [name for name, purpose in requirements_files(manifest.folder).items() if not purpose]
    # A package lists its own dependencies. A requirements file beside it is often pinned for another use.
    base = Needs(files=main) if not manifest.file or not manifest.dependencies else Needs()
    needs = environment.needs if environment else Needs()
    # An environment that installs a package manager leaves the choice of packages to it.
    needs = replace(needs, requirements=[r for r in needs.requirements if package_name(r) not in _MANAGERS])
    needs = needs or _named(manifest, _FOR_TESTS) + read_lines(manifest.folder, manifest.tests_require)
    if not (environment and "unittest" in (environment.command or [])):
        needs = needs or _named(manifest, _FOR_DEVELOPMENT)
    if needs and manifest.file:
        base = Needs()
    needs = base + needs
    if not environment:
        needs += Needs(extras=_extras_under_test(manifest, suite))
    needs.groups = [group for group in needs.groups if group in manifest.groups]
    return _supply(manifest, needs, _imported_packages(suite) | _plugins(suite))


def undeclared_needs(manifest: Manifest, suite: Suite, runner: Runner | None, needs: Needs) -> list[str]:
    """Name the runner, its plug-ins and the usual test libraries, where `needs` does not bring them."""
    wanted = _imported_packages(suite) & _TEST_LIBRARIES
    if runner and runner.is_pytest:
        wanted |= {"pytest", *_plugins(suite, runner.arguments)}
    return sorted(wanted - manifest.packages(needs) - {manifest.name})


def _imported_packages(suite: Suite) -> set[str]:
    return {_PACKAGE_OF_MODULE.get(module) or package_name(module) for module in suite.imports}


def _extras_under_test(manifest: Manifest, suite: Suite) -> list[str]:
    """Name the extras that the project's own way to install brings, or whose modules the tests import."""
    folder = manifest.folder
    features = [extra for extra in manifest.extras if not _NOT_A_FEATURE.match(extra)]
    scripts = [name for name in folder.contents if _TASK_FILE.fullmatch(name)]
    # With no lock file, `pdm install` takes every extra.
    if (folder.tool("pdm", "dev-dependencies") and "pdm.lock" not in folder) or any(
        _ALL_EXTRAS.search(folder.text(name)) for name in scripts
    ):
        # uv refuses to install extras that are declared to conflict.
        return [] if "conflicts" in folder.tool("uv") else features
    imported = re.findall(r"^(?:from|import) (\w+)\.([\w.]+)", suite.text, re.MULTILINE)
    parts = {part for top, rest in imported if top not in suite.imports for part in rest.split(".")}
    return [extra for extra in features if extra.replace("-", "_") in parts]


def _plugins(suite: Suite, arguments: list[str] | None = None) -> set[str]:
    settings = pytest_settings(suite.folder)[1]
    text = f"{settings} {arguments}"
    found = {name for name, pattern in _PLUGINS_BY_SETTING.items() if re.search(pattern, text)}
    found |= {name for name, pattern in _PLUGINS_BY_USE.items() if re.search(pattern, suite.text)}
    return found | ({"pytest"} if settings else set())


def _choices(manifest: Manifest) -> list[tuple[str, Needs]]:
    return [
        *((name, Needs(groups=[name])) for name in manifest.groups),
        *((name, Needs(extras=[name])) for name in manifest.extras),
        *((purpose, Needs(files=[name])) for name, purpose in requirements_files(manifest.folder).items()),
    ]


def _named(manifest: Manifest, names: re.Pattern[str]) -> Needs:
    chosen = [needs for name, needs in _choices(manifest) if names.fullmatch(name)]
    # A requirements file is often an export of a group or an extra, and the two can disagree.
    return sum([needs for needs in chosen if not needs.files] or chosen, Needs())


def _supply(manifest: Manifest, needs: Needs, wanted: set[str]) -> Needs:
    """For each package that is wanted and missing, add the smallest extra, group or file that lists it."""
    offers = sorted(
        ((manifest.packages(choice), choice) for _, choice in _choices(manifest)),
        key=lambda offer: len(offer[0]),
    )
    have = manifest.packages(needs)
    for name in sorted(wanted):
        spellings = {name, f"py{name}", f"python-{name}", f"{name}-py", f"{name}-python"}
        for packages, choice in offers:
            if spellings & packages and not spellings & have:
                needs += choice
                have |= packages
    return needs
