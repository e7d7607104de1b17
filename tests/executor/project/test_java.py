import pytest

from executor.project.ecosystems import java
from tests.executor.project.in_memory import CONTAINER, WINDOWS, project

POM = {"pom.xml": "<project></project>"}
MAVEN_WRAPPER = dict.fromkeys(("mvnw", "mvnw.cmd", ".mvn/wrapper/maven-wrapper.properties"), "")
GRADLE_WRAPPER = dict.fromkeys(("gradlew", "gradlew.bat", "gradle/wrapper/gradle-wrapper.jar"), "")


def detect(files, folder="", target=CONTAINER):
    return java.detect(project(files), folder, target)


def test_maven_s_set_up_keeps_nothing_that_it_built():
    recipe = detect(POM)
    assert recipe.setup.value.endswith("mvn --batch-mode clean")
    assert recipe.test.value == "mvn --batch-mode --offline test"


def test_a_wrapper_is_used_only_if_it_is_whole():
    assert "sh ./mvnw" in detect(POM | MAVEN_WRAPPER).test.value
    assert detect(POM | MAVEN_WRAPPER, target=WINDOWS).test.value.startswith(".\\mvnw.cmd")
    assert detect({"build.gradle": "", "gradlew": ""}).test.value.startswith("gradle ")


def test_a_maven_module_is_built_from_the_root_with_what_it_needs():
    recipe = detect({"pom.xml": "<module>a</module>", "a/pom.xml": "<project></project>"}, "a")
    assert recipe.test.value == "(cd .. && mvn --batch-mode --offline --projects a --also-make test)"
    assert "../**/pom.xml" in recipe.inputs


def test_a_gradle_project_uses_the_root_s_wrapper():
    recipe = detect({"settings.gradle": "", "a/build.gradle.kts": ""} | GRADLE_WRAPPER, "a")
    assert recipe.test.value.startswith("bash ../gradlew ")
    assert "--offline" in recipe.test.value


@pytest.mark.parametrize(
    ("files", "image"),
    [
        (POM, "maven:3-eclipse-temurin-21"),
        ({"pom.xml": "<maven.compiler.source>1.8<"}, "maven:3-eclipse-temurin-8"),
        (POM | {".java-version": "temurin-17.0.2"}, "maven:3-eclipse-temurin-17"),
        ({"build.gradle": "JavaLanguageVersion.of(11)"}, "gradle:jdk11"),
        ({"build.gradle": "sourceCompatibility = '1.8'"}, "gradle:jdk17"),
        ({"build.gradle": "", "gradle/wrapper/gradle-wrapper.properties": "gradle-6.9-bin"}, "gradle:jdk11"),
    ],
)
def test_the_image_has_a_jdk_that_the_project_and_its_tool_accept(files, image):
    assert detect(files).image.value == image


def test_what_cannot_work_gives_a_note():
    assert "--setup" in detect({"pom.xml": "<"}).notes[0]
    assert "--image" in detect({"build.gradle": "id 'com.android.library'"}).notes[0]
    assert detect({}) is None
