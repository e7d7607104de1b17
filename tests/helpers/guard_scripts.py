"""Seeded ways to bury a command in more shell, each of which still runs it."""

import shlex

from tests.helpers.guard_bed import load, spellings


def commands(tool, gate=None):
    """The labelled commands that need no policy of their own. With `gate`, those that it blocks."""
    labelled = spellings() + [
        (case["tool"], case["input"].get("command"), case.get("gate", "").replace("redline", "command"))
        for case in load("cases.jsonl")
        if not {"deny", "cwd", "allow_paths"} & set(case)
    ]
    return [text for shell, text, label in labelled if shell == tool and gate in (None, label)]


def _escaped(text, special, escape):
    return "".join(escape + char if char in special else char for char in text)


def _double_quoted(text):
    return '"' + _escaped(text, '\\"$`', "\\") + '"'


def _literal(text):
    return "'" + text.replace("'", "''") + "'"


def _heredoc(text):
    return f"<<'Z{len(text)}'\n{text}\nZ{len(text)}\n"


def _around(*templates):
    return [lambda text, template=template: template.replace("…", text) for template in templates]


def _given_to(quote, *templates):
    return [lambda text, template=template: template.replace("…", quote(text)) for template in templates]


_RUNNERS = ("bash -c …", "eval …", "env A=1 timeout 5 sh -ec …", "sudo -u me sh -c …", "sh <<< …")
BASH_LAYERS = [
    *_around("ls; …", "ls && {\n…\n}", "false ||\n…", "…\nls | wc | cat", "ls | sort | uniq\n…", "ls &\n…"),
    *_around("( …\n)", "time { …\n} 2>&1", 'echo "a $( …\n)"', "x=$( …\n)", "cat <( …\n)", "# it's\n…"),
    *_around("if ls; then …\nfi", "while ls; do …\ndone", "case a in a) …\n;; esac", "{ …\n} | cat"),
    *_around("for i in 1; do …\ndone", "cat <<'N'\nit's \"\nN\n…", "[[ a < b ]] && (( 1 << 2 ))\n…"),
    *_given_to(shlex.quote, *_RUNNERS, "printf '%s\\n' … | bash", "ls | xargs sh -c …", "trap … EXIT"),
    *_given_to(_double_quoted, *_RUNNERS),
    *_given_to(_heredoc, "bash …", "cat > run.sh …sh run.sh"),
    lambda text: f"f{len(text)}() {{ {text}\n}}; f{len(text)}",
]
POWERSHELL_LAYERS = [
    *_around("ls; …", "…\nls", "& { …\n}", "$x = $( …\n)", "if ($a) { …\n}", "try { …\n} finally { ls }"),
    *_around("1 | % { …\n}", "foreach ($i in 1) { …\n}", "<# it's #> …", "@'\n\"\n'@ > a\n…", "@( …\n)"),
    *_given_to(_literal, "iex …", "… | Invoke-Expression", "pwsh -NoProfile -Command …", "$s = …; iex $s"),
    lambda text: "iex " + '"' + _escaped(text, '`"$', "`") + '"',
]
LAYERS = {"Bash": BASH_LAYERS, "PowerShell": POWERSHELL_LAYERS}


def buried(random, tool, text):
    for _ in range(random.randint(1, 3)):
        text = random.choice(LAYERS[tool])(text)
    return text


def requoted(random, words):
    """The same bash words, with each character quoted in a way of its own."""
    forms = ("{}", "{}", "'{}'", '"{}"', "\\{}", "$'{}'", "{}''", "{}\\\n")
    return " ".join("".join(random.choice(forms).format(char) for char in word) for word in words.split())
