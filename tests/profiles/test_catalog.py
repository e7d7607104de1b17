import pytest

from profiles.catalog import AmbiguousName, load_catalog
from profiles.errors import ProfileError
from tests.helpers.profile_homes import cc_switch, custom, database, save


def found(name):
    return load_catalog().resolve(name).qualified


@pytest.fixture
def home(user):
    custom(user, "deep", "deepseek", "both", "智谱 GLM")
    for name in ("Kimi K2", "both"):
        cc_switch(user, name)
    aliases = {"prod": "cc-switch:both", "deep": "Kimi K2", "seek": "Kimi K2", "gone": "deeps"}
    save(user, "overlay.json", {"default": "deepseek", "aliases": aliases})
    save(user, "state.json", {"last": "cc-switch:Kimi K2"})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("deep", "custom:deep"),
        ("custom:both", "custom:both"),
        ("cc-switch:both", "cc-switch:both"),
        ("-", "cc-switch:Kimi K2"),
        (".", "custom:deepseek"),
        ("prod", "cc-switch:both"),
        ("seek", "cc-switch:Kimi K2"),
        ("KIMI", "cc-switch:Kimi K2"),
        ("智谱", "custom:智谱 GLM"),
    ],
)
def test_a_name_is_tried_as_exact_then_as_an_alias_then_as_a_part(home, name, expected):
    assert found(name) == expected


@pytest.mark.parametrize(
    ("name", "matches"),
    [("both", ["cc-switch:both", "custom:both"]), ("dee", ["custom:deep", "custom:deepseek"])],
)
def test_several_matches_are_carried_by_the_error(home, name, matches):
    with pytest.raises(AmbiguousName, match=", ".join(matches)) as caught:
        found(name)
    assert [profile.qualified for profile in caught.value.matches] == matches


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("deepsek", "Did you mean 'deepseek'"),
        ("", "No profile is named"),
        ("cc-switch:deep", "No profile is named"),
        ("gone", "The alias 'gone' is 'deeps', and no profile has that name"),
    ],
)
def test_a_name_that_finds_nothing_says_why(home, name, message):
    with pytest.raises(ProfileError, match=message):
        found(name)


@pytest.mark.parametrize(("name", "remedy"), [(".", "ccr default"), ("-", "ccr NAME"), ("x", "profile add")])
def test_a_new_user_is_told_the_next_step(name, remedy):
    with pytest.raises(ProfileError, match=remedy):
        found(name)


def test_the_default_may_be_an_alias(user):
    custom(user, "work")
    save(user, "overlay.json", {"default": "w", "aliases": {"w": "work"}})
    assert found(".") == "custom:work"


def test_a_broken_profile_hides_no_other_and_no_other_answers_for_it(user):
    custom(user, "work-old")
    save(user, "profiles/work.json", "{")
    cc_switch(user, "bad", "not json")
    cc_switch(user, "good")
    catalog = load_catalog()
    assert [profile.name for profile in catalog.profiles] == ["good", "work-old"]
    assert len(catalog.warnings) == 2
    with pytest.raises(ProfileError, match=r"work\.json, line 1"):
        catalog.resolve("work")
    with pytest.raises(AmbiguousName):
        catalog.resolve("wor")


@pytest.mark.parametrize("file", ["overlay.json", "config.json", "../.cc-switch/cc-switch.db"])
def test_while_names_are_missing_only_a_full_name_is_trusted(user, file):
    custom(user, "prod-old")
    assert found("prod") == "custom:prod-old"
    database(user).parent.mkdir()
    broken = save(user, file, '{"aliases": {"prod": "other"},,}')
    assert found("prod-old") == "custom:prod-old"
    with pytest.raises(ProfileError, match=broken.name):
        found("prod")


@pytest.mark.parametrize("overlay", [{"default": "", "aliases": None}, {}, {"default": None}])
def test_an_overlay_with_nothing_set_is_no_warning(user, overlay):
    save(user, "overlay.json", overlay)
    catalog = load_catalog()
    assert (catalog.default, catalog.warnings) == (None, [])
