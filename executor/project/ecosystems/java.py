"""Maven and Gradle builds, with or without their wrappers.

Both tools fetch a test runner only when they run tests. So set-up runs the tests once, whatever
their result, and then deletes what it built: only downloads are stored, and the source is no input.
"""

import re

from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.shell import remove_cache, with_variable
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target

_JDKS = (8, 11, 17, 21, 25)
"""The releases with long-term support, for which both tools have official images."""
_USUAL_JDK = 21
_NEWEST_JDK_FOR_GRADLE = (((9, 1), 25), ((8, 5), 21), ((7, 3), 17), ((5, 0), 11), ((0, 0), 8))

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
_BUILDS = ("build.gradle", "build.gradle.kts")
_MAVEN_WRAPPER = ".mvn/wrapper/maven-wrapper.properties"
_GRADLE_WRAPPER = "gradle/wrapper/gradle-wrapper.properties"
_MAVEN_INPUTS = ("**/pom.xml", ".mvn/**", "mvnw", "mvnw.cmd")
_GRADLE_INPUTS = (
    *("**/*.gradle", "**/*.gradle.kts", "**/gradle.properties", "**/*.lockfile", "**/*.versions.toml"),
    *("gradle/**", "buildSrc/**", "build-logic/**", "gradlew", "gradlew.bat"),
)

_RELEASE = r"(?:1[._])?([0-9]{1,2})(?![0-9])"
_MAVEN_RELEASE = re.compile(
    rf"<(?:(?:maven\.compiler\.)?(?:release|source|target)|java\.version|jdk\.version)>\s*{_RELEASE}"
)
_GRADLE_TOOLCHAIN = re.compile(rf"(?:JavaLanguageVersion\.of|jvmToolchain)\(\s*[\"']?{_RELEASE}")
_GRADLE_RELEASE = re.compile(rf"(?:JavaVersion\.VERSION_|(?:source|target)Compatibility[ =\"']+){_RELEASE}")


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    here = Folder(files, folder)
    gradle = here.first(*_BUILDS, *_SETTINGS)
    # Where a project has both, the one with a wrapper is the one in use.
    if "pom.xml" in here and not (gradle and "gradlew" in here and "mvnw" not in here):
        return _maven(here, target)
    return _gradle(here, gradle, target) if gradle else None


def _maven(here: Folder, target: Target) -> Recipe:
    root = here
    for above in here.upward():
        if root.name != above.name and _lists_module(above, root):
            root = above
    maven = "mvn"
    if _MAVEN_WRAPPER in root and target.windows and "mvnw.cmd" in root:
        maven = r".\mvnw.cmd"
    elif _MAVEN_WRAPPER in root and not target.windows and "mvnw" in root:
        # The official image sets MAVEN_CONFIG to a folder, and the wrapper would pass it on as an argument.
        maven = with_variable("MAVEN_CONFIG", "", "sh ./mvnw", target)
    maven += " --batch-mode"

    source, notes = here.path("pom.xml"), []
    if not re.search(r"</project\s*>", here.text("pom.xml")):
        notes.append(f"{source} is not a whole POM. If Maven cannot read it, give --setup and --test.")
    way = root.way_to(here)
    module = ""
    if way != "." and re.fullmatch(r"\w[\w./-]*", way):
        # The modules that this one needs are in no repository, so they are built with it.
        module = f" --projects {way} --also-make"
    fetch = f"{maven}{module} test -Dmaven.test.failure.ignore=true"
    # Code that does not compile may be the task itself.
    fetch = f"({fetch} || {maven}{module} --fail-never dependency:go-offline)"
    poms = [folder.path("pom.xml") for folder in here.upward()]
    asked = _pinned_jdk(here) or _highest(here.files, poms, _MAVEN_RELEASE)
    return Recipe(
        image=Finding(f"maven:3-eclipse-temurin-{_jdk(asked)}", asked.source if asked else source),
        setup=Finding(
            "\n".join(here.run_in(root, line, target) for line in (fetch, f"{maven} clean")), source
        ),
        inputs=here.inputs(root, *_MAVEN_INPUTS),
        test=Finding(here.run_in(root, f"{maven} --offline{module} test", target), source),
        notes=tuple(notes),
    )


def _lists_module(parent: Folder, module: Folder) -> bool:
    names = re.findall(r"<(?:module|subproject)>([^<]*)<", parent.text("pom.xml"))
    return module.name in (parent.path(name.strip().removesuffix("/pom.xml")) for name in names)


def _gradle(here: Folder, manifest: str, target: Target) -> Recipe:
    root = next((above for above in here.upward() if above.first(*_SETTINGS)), here)
    source, notes = here.path(manifest), []
    gradle = "gradle"
    script = "gradlew.bat" if target.windows else "gradlew"
    if script in root and "gradle/wrapper/gradle-wrapper.jar" in root:
        # Gradle works on the project of the folder that it starts in, wherever the wrapper lies.
        wrapper = f"{here.way_to(root)}/{script}"
        gradle = wrapper.replace("/", "\\") if target.windows else f"bash {wrapper}"
    gradle += " --no-daemon --console=plain"

    scripts = [root.path(path) for path in root.contents if path.endswith((".gradle", ".gradle.kts"))]
    if any("com.android." in (here.files.text(path) or "") for path in scripts):
        notes.append(f"The build of {source} needs the Android SDK. Name an image that has it with --image.")
    version = re.search(r"gradle-([0-9]{1,2})\.([0-9]{1,2})", root.text(_GRADLE_WRAPPER))
    asked = _highest(here.files, scripts, _GRADLE_TOOLCHAIN) or _pinned_jdk(here)
    if asked:
        jdk = _jdk(asked)
    else:
        # A newer JDK compiles for an older release, and Gradle itself may need the newer one.
        asked = _highest(here.files, scripts, _GRADLE_RELEASE)
        jdk = max(_jdk(asked), 17)
    if version:
        release = (int(version[1]), int(version[2]))
        jdk = min(jdk, next(newest for first, newest in _NEWEST_JDK_FOR_GRADLE if release >= first))
        jdk = max(jdk, 17) if release >= (9, 0) else jdk

    setup = [f"({gradle} --continue test || echo The tests do not pass yet.)", f"{gradle} clean"]
    if target.contained:
        # The tests need neither what Gradle built nor its logs.
        setup.append(remove_cache("$GRADLE_USER_HOME/caches/build-cache-1", "$GRADLE_USER_HOME/daemon"))
    return Recipe(
        image=Finding(f"gradle:jdk{jdk}", asked.source if asked else source),
        setup=Finding("\n".join(setup), source),
        inputs=here.inputs(root, *_GRADLE_INPUTS),
        test=Finding(f"{gradle} --offline --no-build-cache cleanTest test", source),
        notes=tuple(notes),
    )


def _pinned_jdk(here: Folder) -> Finding | None:
    """Find the release that a version manager's file asks for."""
    patterns = {
        ".java-version": rf"^(?:[a-z]+(?:64)?-)*{_RELEASE}",
        ".sdkmanrc": rf"^java={_RELEASE}",
        ".tool-versions": rf"^java[ \t]+(?:[a-z]+-)*{_RELEASE}",
    }
    for folder in here.upward():
        for name, pattern in patterns.items():
            if found := re.search(pattern, folder.text(name), re.M):
                return Finding(found[1], folder.path(name))
    return None


def _highest(files: ProjectFiles, paths: list[str], pattern: re.Pattern[str]) -> Finding | None:
    found = [Finding(release, path) for path in paths for release in pattern.findall(files.text(path) or "")]
    return max(found, key=lambda finding: int(finding.value), default=None)


def _jdk(asked: Finding | None) -> int:
    """Choose the oldest release with an image that is as new as the one asked for."""
    return next((jdk for jdk in _JDKS if jdk >= int(asked.value)), _JDKS[-1]) if asked else _USUAL_JDK
