"""Windows path rules. They work on text, so they run on any system; only resolving links needs Windows."""

import ntpath
import re
import sys

from guard.paths import Paths

_GIT_BASH_DRIVE = re.compile(r"^/(?:cygdrive/)?([a-z])(?:/|$)", re.I)
_LONG_PREFIX = re.compile(r"^\\[\\?][?.]\\(?:(?=[a-z]:\\)|(UNC\\))", re.I)
_DEVICE = re.compile(r"(con|prn|aux|nul|(?:com|lpt)[0-9¹²³]|conin\$|conout\$) *(?:\.|$)", re.I)


def _native(path: str) -> str:
    """Convert forward slashes, a Git Bash drive such as `/c/` and a long-path prefix to the plain form."""
    path = _GIT_BASH_DRIVE.sub(r"\1:/", path).replace("/", "\\")
    return _LONG_PREFIX.sub(lambda match: "\\\\" if match[1] else "", path)


def _name(written: str) -> str:
    """Return the file that a name means: without its `:stream`, or the trailing dots and spaces.

    An alternate data stream belongs to its file, and Windows ignores those dots and spaces.
    """
    name = written.partition(":")[0].rstrip(" ")
    return name if name == ".." else name.rstrip(". ")


class WindowsPaths(Paths):
    separator = "\\"

    def key(self, path: str) -> str:
        return path.lower().replace("\\", "/").rstrip("/") + "/"

    def is_absolute(self, path: str) -> bool:
        return path.startswith(("/", "\\")) or path[1:3] in (":\\", ":/")

    def join(self, folder: str, path: str) -> str:
        return ntpath.join(_native(folder), _native(path))

    def normalize(self, path: str) -> str:
        drive, rest = ntpath.splitdrive(_native(path))
        names = [name for name in map(_name, rest.split("\\")) if name]
        if names and (device := _DEVICE.match(names[-1])):
            return "\\\\.\\" + device[1].upper()
        return drive + ntpath.normpath("\\" + "\\".join(names))

    def resolve(self, path: str, follow: bool = True) -> str:
        path = self.normalize(path)
        # Asking Windows about a share would send the user's credentials to its host.
        if sys.platform != "win32" or path.startswith("\\\\") or "\0" in path:
            return path
        folder, name = (path, "") if follow else ntpath.split(path)
        return self.normalize(ntpath.join(ntpath.realpath(folder), name))
