import pytest

from executor.project.ecosystems import rust
from tests.executor.project.in_memory import CONTAINER, HOST, project

CRATE = {"Cargo.toml": "[package]\nname = 'a'\n"}


def detect(files, folder="", target=CONTAINER):
    return rust.detect(project(files), folder, target)


@pytest.mark.parametrize(
    ("manifest", "flags"),
    [("[package]", ""), ("[workspace]", " --workspace"), ("[workspace]\ndefault-members = ['a']", "")],
)
def test_the_tests_run_offline_on_the_default_members(manifest, flags):
    assert detect({"Cargo.toml": manifest}).test.value == f"cargo test --offline{flags}"


@pytest.mark.parametrize(
    ("text", "tag"),
    [("[toolchain]\nchannel = '1.80.1'", "1.80.1"), ("1.75\n", "1.75"), ("stable", "1"), ("a/b:c", "1")],
)
def test_only_a_version_reaches_the_image_s_name(text, tag):
    assert detect(CRATE | {"rust-toolchain": text}).image.value == f"rust:{tag}"


def test_a_nightly_toolchain_is_fetched_into_the_cache_but_never_on_the_host():
    files = CRATE | {"rust-toolchain": "nightly"}
    assert "rustup toolchain install" in detect(files).setup.value
    assert detect(files).test.value.startswith("RUSTUP_HOME=")
    assert detect(files, target=HOST).setup.value == "cargo fetch"


def test_a_member_depends_on_the_root_s_lock_file():
    assert "../**/Cargo.lock" in detect({"a/Cargo.toml": "[package]"}, "a").inputs


def test_a_malformed_manifest_gives_a_note():
    assert "--setup" in detect({"Cargo.toml": "["}).notes[0]
    assert detect({}) is None
