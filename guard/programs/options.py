"""Splits a program's arguments into options and operands, as getopt would."""


class Options:
    """A program's arguments, split into options and `operands`.

    Here and in the methods, option names are given in one string, with spaces between them and no leading
    dashes. `valued` names the options that take a value, as in "t target-directory". Where `switches` is
    given, every option but those takes a value.

    With `leading`, options end at the first operand, as a wrapper's do. Without it they may come anywhere,
    and a long one may be shortened.
    """

    def __init__(self, args: list[str], valued: str = "", leading: bool = False, switches: str = "") -> None:
        self._valued, self._switches, self._leading = valued.split(), switches.split(), leading
        self._found: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self._rest = iter(args)
        for argument in self._rest:
            if argument == "--":
                break
            if argument.startswith("--"):
                self._long(argument[2:])
            elif argument.startswith("-") and argument != "-":
                self._short(argument[1:])
            else:
                self.operands.append(argument)
                if leading:
                    break
        self.operands += self._rest

    def has(self, names: str) -> bool:
        return any(name in self._found for name in names.split())

    def has_long(self, name: str) -> bool:
        """Whether `--name` was given, whole or shortened."""
        return any(len(found) > 1 and name.startswith(found) for found in self._found)

    def has_only(self, names: str) -> bool:
        """Whether no option but those was given. A long one may be shortened."""
        known = names.split()
        return all(
            found in known or (len(found) > 1 and any(name.startswith(found) for name in known))
            for found in self._found
        )

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self._found.get(name, ())]

    def _takes_value(self, name: str) -> bool:
        return name not in self._switches if self._switches else name in self._valued

    def _long(self, written: str) -> None:
        name, equals, value = written.partition("=")
        if not self._leading and len(name) > 1 and name not in self._valued:
            name = next((whole for whole in self._valued if whole.startswith(name)), name)
        values = self._found.setdefault(name, [])
        if equals or self._takes_value(name):
            values.append(value if equals else next(self._rest, ""))

    def _short(self, letters: str) -> None:
        for index, letter in enumerate(letters):
            values = self._found.setdefault(letter, [])
            if self._takes_value(letter):
                values.append(letters[index + 1 :] or next(self._rest, ""))
                return
