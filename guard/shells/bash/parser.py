"""Reads bash's commands. Text that bash would reject is read as well as it can be, and sets `doubt`."""

import re

from guard.limits import PARSED
from guard.shells.bash.syntax import (
    Branches,
    Definition,
    For,
    Node,
    Parameter,
    Pipeline,
    Redirect,
    Redirected,
    Sequence,
    Simple,
    Subshell,
    Text,
    While,
    Word,
    Words,
)
from guard.shells.bash.words import WordReader

_BARE_WORD = re.compile(r"[^ \t\r\n;&|<>()]{1,9}")
_REDIRECT = re.compile(r"(\d{0,9}|\{\w+\})(<<[<-]?|&>>?|>[>|&]|<[&>]|[<>](?!\())")
_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}")
_OPENERS = ("{", "if", "for", "select", "while", "until", "case", "[[")
_NOTHING = Words([])


class Parser(WordReader):
    def script(self) -> Node:
        steps = [(";", self.commands())]
        while self.peek():
            self.doubt = True
            self.at += len(self._keyword()) or 1
            steps.append((";", self.commands()))
        return Sequence(steps)

    def commands(self) -> Node:
        steps: list[tuple[str, Node]] = []
        with self.meter:
            self.skip_lines()
            while not self._at_closer():
                start = self.at
                chain = self._chain()
                steps += [(";", Subshell(Sequence(chain), True))] if self.take("&") else chain
                ended = self._at_closer() or self.take(";") or self.text[self.at - 1] == "&"
                self.doubt |= not (ended or self.peek() == "\n")
                self.at += self.at == start
                self.skip_lines()
        return Sequence(steps)

    def _keyword(self) -> str:
        match = _BARE_WORD.match(self.text, self.at)
        return match[0] if match else ""

    def _take_keyword(self, *keywords: str) -> bool:
        self.skip_blanks()
        return (found := self._keyword()) in keywords and self.take(found)

    def _expect(self, keyword: str) -> None:
        if not self._take_keyword(keyword):
            self.doubt = True

    def _at_closer(self) -> bool:
        return (
            not self.peek() or self.text.startswith((")", ";;", ";&"), self.at) or self._keyword() in _CLOSERS
        )

    def _chain(self) -> list[tuple[str, Node]]:
        steps = [(";", self._pipeline())]
        while (operator := self.text[self.at : self.at + 2]) in ("&&", "||"):
            self.at += 2
            self.skip_lines()
            steps.append((operator, self._pipeline()))
        return steps

    def _pipeline(self) -> Node:
        stages = [self._command()]
        while not self.text.startswith("||", self.at) and (self.take("|&") or self.take("|")):
            self.skip_lines()
            stages.append(self._command())
        return Pipeline(stages) if len(stages) > 1 else stages[0]

    def _command(self) -> Node:
        self.meter.count(PARSED)
        self._skip_prefixes()
        if self._take_keyword("function"):
            self.skip_blanks()
            return self._definition(self.word())
        if (body := self._compound()) is None:
            return self._simple()
        redirects: list[Redirect] = []
        while self._redirect(redirects):
            pass
        return Redirected(body, redirects) if redirects else body

    def _skip_prefixes(self) -> None:
        while True:
            self.skip_blanks()
            keyword = self._keyword()
            if keyword == "coproc":
                self.take_match(re.compile(r"coproc(?:[ \t]+\w+(?=[ \t]+(?:\(|\{\s)))?"))
            elif keyword == "time":
                # With other options it is the program of that name, as in sh.
                if not self.take_match(re.compile(r"time(?>(?:[ \t]+(?:-p|--)(?=\s))*)(?![ \t]+-)")):
                    return
            elif not (keyword == "!" and self.take("!")):
                return

    def _compound(self) -> Node | None:
        if (expression := self.arithmetic()) is not None:
            return Words([expression])
        if self.take("("):
            body = self.commands()
            self.close(")")
            return Subshell(body, False)
        if (keyword := self._keyword()) not in _OPENERS:
            return None
        self.take(keyword)
        match keyword:
            case "{":
                return self._block("}")
            case "if":
                return self._if()
            case "while" | "until":
                return While(self._block("do"), self._block("done"))
            case "case":
                return self._case()
            case "[[":
                return self._test()
        return self._for()

    def _block(self, closer: str) -> Node:
        body = self.commands()
        self._expect(closer)
        return body

    def _if(self) -> Node:
        choices = [(self._block("then"), self.commands())]
        while self._take_keyword("elif"):
            choices.append((self._block("then"), self.commands()))
        if self._take_keyword("else"):
            choices.append((_NOTHING, self.commands()))
        self._expect("fi")
        return Branches(choices)

    def _for(self) -> Node:
        self.skip_blanks()
        values: list[Word] = [[Parameter("@", "", [], True)]]
        if (expression := self.arithmetic()) is not None:
            name, values = "", [[Parameter("", "", expression, True)]]
        else:
            name = _literal(self.word())
            self.skip_lines()
            if self._take_keyword("in"):
                values = self._words()
        self.skip_blanks()
        self.take(";")
        self.skip_lines()
        if self._take_keyword("{"):
            return For(name, values, self._block("}"))
        self._expect("do")
        return For(name, values, self._block("done"))

    def _words(self) -> list[Word]:
        words = []
        self.skip_blanks()
        while word := self.word():
            words.append(word)
            self.skip_blanks()
        return words

    def _case(self) -> Node:
        self.skip_blanks()
        choices: list[tuple[Node, Node]] = [(Words([self.word()]), _NOTHING)]
        self.skip_lines()
        self._expect("in")
        self.skip_lines()
        while self._keyword() != "esac":
            self.take("(")
            patterns = self._words()
            while self.take("|"):
                patterns += self._words()
            self.close(")")
            choices.append((Words(patterns), self.commands()))
            if not (self.take(";;&") or self.take(";;") or self.take(";&")):
                break
            self.skip_lines()
        self._expect("esac")
        return Branches(choices)

    def _test(self) -> Node:
        words = []
        self.skip_lines()
        while self.peek() not in ("", ";") and self._keyword() != "]]":
            words.append(word := self.word())
            self.at += not word
            if self.peek() != "#":  # In a regular expression, as in `(#|;)`, it starts no comment.
                self.skip_lines()
        self._expect("]]")
        return Words(words)

    def _definition(self, name: Word) -> Node:
        self.take_match(re.compile(r"[ \t]*\([ \t]*\)"))
        self.skip_lines()
        with self.meter:
            return Definition(_literal(name), self._command())

    def _simple(self) -> Node:
        words: list[Word] = []
        redirects: list[Redirect] = []
        while True:
            if self._redirect(redirects):
                continue
            if not (word := self.word()):
                break
            words.append(word)
        if len(words) == 1 and self.peek() == "(" and self.take_match(re.compile(r"\([ \t]*\)")):
            return self._definition(words[0])
        self.doubt |= not (words or redirects)
        return Simple(words, redirects)

    def _redirect(self, redirects: list[Redirect]) -> bool:
        self.skip_blanks()
        match = _REDIRECT.match(self.text, self.at)
        if not match or (match[1] and match[2][0] == "&"):
            return False
        self.at = match.end()
        self.skip_blanks()
        if match[2] in ("<<", "<<-"):
            redirects.append(Redirect(match[1], "<<", self.heredoc(strip_tabs=match[2] == "<<-")))
        else:
            redirects.append(Redirect(match[1], match[2], self.word()))
            self.doubt |= not redirects[-1].target
        return True


def _literal(word: Word) -> str:
    return "".join(part.text for part in word if isinstance(part, Text))
