"""The profiles from cc-switch and from the profiles folder, and how one is found by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from profiles.cc_switch import read_database
from profiles.custom import read_folder
from profiles.errors import ProfileError
from profiles.locations import Locations, locate
from profiles.masking import mask_text
from profiles.overlay import Overlay, last_used, read_overlay
from profiles.profile import Broken, Profile

__all__ = ["NO_PROFILES", "AmbiguousName", "Catalog", "Profile", "UnknownName", "load_catalog"]

NO_PROFILES = "There is no profile to use yet. Create one with `ccr profile add NAME`."

Entry = Profile | Broken


class UnknownName(ProfileError):
    """No profile or alias matches a name."""


class AmbiguousName(ProfileError):
    """Several profiles match a name. `matches` holds those of them that are not broken."""

    def __init__(self, name: str, entries: Sequence[Entry]) -> None:
        names = [entry.qualified for entry in entries]
        alike = len(set(names)) < len(names)
        remedy = "Give those in cc-switch different names." if alike else "Name one of them in full."
        super().__init__(f"{name!r} matches several profiles: {', '.join(names)}. {remedy}")
        self.matches = [entry for entry in entries if isinstance(entry, Profile)]


@dataclass
class Catalog:
    """Every profile that was found, broken ones included, with the user's aliases and default."""

    locations: Locations
    entries: list[Entry] = field(default_factory=list)
    overlay: Overlay = field(default_factory=Overlay)
    unread: list[str] = field(default_factory=list)
    """A message for each source that could not be read at all, such as the database or overlay.json."""

    @property
    def profiles(self) -> list[Profile]:
        return [entry for entry in self.entries if isinstance(entry, Profile)]

    @property
    def warnings(self) -> list[str]:
        return self.unread + [entry.problem for entry in self.entries if isinstance(entry, Broken)]

    @property
    def default(self) -> str | None:
        return self.overlay.default or None

    def resolve(self, name: str) -> Profile:
        """Return the profile that `name` means.

        It tries, in order: an exact or qualified name; `-` for the last used and `.` for the default; an
        alias; a part of a name. Raises UnknownName or AmbiguousName unless there is one match, and
        ProfileError if the match is broken or a shortcut or alias leads nowhere.
        """
        entries = self._exact(name) or self._by_shortcut_or_alias(name) or self._containing(name)
        if len(entries) > 1:
            raise AmbiguousName(name, entries)
        if isinstance(entries[0], Broken):
            raise ProfileError(entries[0].problem)
        return entries[0]

    def short_name(self, profile: Profile) -> str:
        """The profile's name, qualified only if another has it too."""
        return profile.name if len(self._exact(profile.name)) == 1 else profile.qualified

    def is_exact(self, name: str) -> bool:
        """Whether `name` is a profile's whole name, plain or qualified."""
        return bool(self._exact(name))

    def _exact(self, name: str) -> list[Entry]:
        qualified = [entry for entry in self.entries if entry.qualified == name]
        return qualified or [entry for entry in self.entries if entry.name == name]

    def _by_shortcut_or_alias(self, name: str) -> list[Entry]:
        aliases = self.overlay.aliases
        if name == "-":
            if not (last := last_used(self.locations.home)):
                raise ProfileError("No profile has been used yet. Start one with `ccr NAME`.")
            return self._target(last, "The last used profile", "Start one with `ccr NAME`.")
        if name == ".":
            if not (default := self.default):
                raise self._failure("No default profile is set. Set one with `ccr default NAME`.")
            target = default if self._exact(default) else aliases.get(default, default)
            return self._target(target, "The default profile", "Set another with `ccr default NAME`.")
        if name in aliases:
            return self._target(aliases[name], f"The alias {name!r}", "Point it elsewhere with `ccr alias`.")
        return []

    def _target(self, name: str, pointer: str, remedy: str) -> list[Entry]:
        if entries := self._exact(name):
            return entries
        raise self._failure(f"{pointer} is {name!r}, and no profile has that name. {remedy}")

    def _containing(self, name: str) -> list[Entry]:
        part = name.casefold()
        entries = [entry for entry in self.entries if part and part in entry.name.casefold()]
        if not entries:
            raise self._failure(f"No profile is named {mask_text(name)!r}. {self._hint(name)}", UnknownName)
        if self.unread:
            # The name may be an alias or a profile in what was not read, and mean another provider.
            raise self._failure(f"{name!r} is only part of a name. Give it in full, as `ccr ls` shows it.")
        return entries

    def _hint(self, name: str) -> str:
        from difflib import get_close_matches

        if not self.entries:
            return NO_PROFILES
        known = [entry.name for entry in self.entries] + list(self.overlay.aliases)
        near = get_close_matches(name, known, n=1)
        return (f"Did you mean {near[0]!r}? " if near else "") + "List them with `ccr ls`."

    def _failure(self, message: str, kind: type[ProfileError] = ProfileError) -> ProfileError:
        """Build an error that also names each source that could not be read."""
        return kind(" ".join([message, *(f"Some names are missing: {why}" for why in self.unread)]))


def load_catalog() -> Catalog:
    """Read the profiles from both sources, and the aliases and the default.

    A broken file never raises here. It becomes a warning, and an error only for whoever needs that file.
    """
    locations = locate()
    catalog = Catalog(locations, unread=[locations.problem] if locations.problem else [])
    for read, path in ((read_database, locations.db), (read_folder, locations.profiles_dir)):
        try:
            catalog.entries += read(path)
        except ProfileError as error:
            catalog.unread.append(str(error))
    try:
        catalog.overlay = read_overlay(locations.home)
    except ProfileError as error:
        catalog.unread.append(str(error))
    return catalog
