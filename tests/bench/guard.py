"""What the guard costs: `python -m tests.bench.guard`. It fails past any of its budgets."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from guard.limits import MAX_COMMAND_BYTES
from tests.helpers.guard_bed import Bed, call, load
from tests.helpers.support import CCR, User

DECISION_MS = 1
GROWTH = 2
"""How many times dearer a byte may be in the longest command than in one a hundredth as long."""
START_RATIO = 3
ROUNDS = 60

# Each shape: its tool, then a start, a middle that is repeated, and an end.
SHAPES = {
    "heredoc": ("Bash", "cat > a.py <<END\n", "print('a line', $name)\n", "END"),
    "many commands": ("Bash", "", "grep -n word src/app.py | sort > found.txt\n", ""),
    "many arguments": ("Bash", "ls", " src/file.txt", ""),
    "one long pipeline": ("Bash", "echo a", " | sort -u", ""),
    "substitutions": ("Bash", "echo", ' "$(date +%s)"', ""),
    "inline Python": ("Bash", "python - <<'END'\n", "subprocess.run(['ls', '-l', name])\n", "END"),
    "unclosed quote": ("Bash", 'echo "', "it's (a {b [c ", ""),
    "PowerShell": ("PowerShell", "", "Get-ChildItem src | Where-Object { $_.Length -gt 1 } > a.txt\n", ""),
    "here-string": ("PowerShell", '@"\n', "a line with $name\n", '"@ > a.txt'),
    "cmd": ("PowerShell", "cmd /c '", "dir /b src & ", "'"),
}

HOSTILE_BYTES, HOSTILE_MS = 140_000, 1000
CALLS = "".join(f"f{n + 1}() {{ {f'f{n}; ' * 6}}};" for n in range(9))
HOSTILE = {
    "calls that multiply": ("Bash", "#", "x", f"\nf0() {{ touch a; }};{CALLS}f9"),
    "the same, after many": ("Bash", "", "touch a b c;", f"f0() {{ touch a; }};{CALLS}f9"),
    "assignments in calls": ("Bash", "#", "x", f"\nf0() {{ a=1 b=2; }};{CALLS}f9"),
    "tiny commands": ("Bash", "", ":;", ""),
    "tiny, in PowerShell": ("PowerShell", "", "a;", ""),
    "tiny, in cmd": ("PowerShell", "cmd /c '", "a&", "'"),
    "braces": ("Bash", "", f"touch {'{a,b}' * 8};", ""),
    "ever deeper folders": ("Bash", "", "cd a;", ""),
    "nested evals": ("Bash", "eval " * 12, "a ", ""),
    "a variable's commands": ("Bash", f"x='{'a;' * 20}';", "eval $x;", ""),
    "open brackets": ("Bash", "", "(", ""),
}


def milliseconds(action, *args, clock=time.perf_counter, **options):
    start = clock()
    action(*args, **options)
    return (clock() - start) * 1000


def decisions(bed):
    cases = load("cases.jsonl")
    times = sorted(statistics.median(milliseconds(bed.decide, case) for _ in range(9)) for case in cases)
    median = statistics.median(times)
    print(f"One decision, over {len(cases)} cases: median {median:.3f} ms, slowest {times[-1]:.3f} ms")
    return median < DECISION_MS


def nanoseconds_a_byte(bed, shape, size):
    tool, start, middle, end = shape
    fields = {"command": start + middle * ((size - len(start + end)) // len(middle)) + end}
    assert (decision := bed.ask(tool, fields)).allowed, decision.reason
    return min(milliseconds(bed.ask, tool, fields, clock=time.process_time) for _ in range(2)) * 1e6 / size


def growth(bed):
    sizes = [MAX_COMMAND_BYTES // divisor for divisor in (100, 10, 1)]
    print(f"\n{'CPU ns a byte, at':20}" + "".join(f"{size // 1000:7} kB" for size in sizes))
    linear = True
    for name, shape in SHAPES.items():
        costs = [nanoseconds_a_byte(bed, shape, size) for size in sizes]
        print(f"{name:20}" + "".join(f"{cost:10.0f}" for cost in costs))
        linear &= costs[-1] < GROWTH * costs[0]
    return linear


def refusals(bed):
    print(f"\nCPU time to refuse {HOSTILE_BYTES // 1000} kB")
    times = []
    for name, (tool, start, middle, end) in HOSTILE.items():
        command, began = start + middle * (HOSTILE_BYTES // len(middle)) + end, time.process_time()
        assert not bed.ask(tool, {"command": command}).allowed, name
        times.append((time.process_time() - began) * 1000)
        print(f"{name:24}{times[-1]:6.0f} ms")
    return max(times) < HOSTILE_MS


def starts(user):
    """The commands take turns, so that a busy moment costs each the same."""
    hook = [CCR, "__chain_guard"]
    commands = {
        "python -c pass": ([sys.executable, "-c", "pass"], {}),
        "hook, Read": (hook, call("Read", file_path="a.py")),
        "hook, Bash": (hook, call("Bash", command="cd src && git diff | grep -c a > count.txt")),
        "hook, PowerShell": (hook, call("PowerShell", command="cd src; git diff | Out-File a.txt")),
    }
    options = {"env": user.env | {"CCR_CHAIN_WORKDIR": str(user.root)}, "check": True, "text": True}
    times = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, (argv, sent) in commands.items():
            times[name].append(milliseconds(subprocess.run, argv, input=json.dumps(sent), **options))
    bare, *_ = medians = [statistics.median(each) for each in times.values()]
    print(f"\nMedian of {ROUNDS} starts")
    for name, median in zip(commands, medians, strict=True):
        print(f"{name:20}{median:7.1f} ms {median / bare:5.2f} x")
    return max(medians) <= START_RATIO * bare


def main():
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        bed = Bed(Path(one).resolve())
        return int(not all([decisions(bed), growth(bed), refusals(bed), starts(User(Path(other).resolve()))]))


if __name__ == "__main__":
    sys.exit(main())
