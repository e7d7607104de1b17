"""What happened in a run, gathered from its record and cut to what a page can hold."""

from collections import Counter
from dataclasses import dataclass, field, replace

from executor.agent.transcript import CommandOutputs
from executor.chain.schema import Segment
from executor.run.record.events import (
    ApiRetried,
    HostTried,
    LogFull,
    Logged,
    RequestRefused,
    Said,
    ToolJudged,
)
from executor.run.record.state import Attempt
from executor.run.record.store import Record

MAX_EVENTS = 20_000
MAX_BLOCKS = 200
MAX_HOSTS = 200
MAX_EVENT_TEXT = 2000
MAX_TEXT = 50_000
"""Characters of one prompt, answer or set of findings."""
MAX_TOTAL_TEXT = 8 << 20
"""Characters in all, after which each text is cut to `SHORT_TEXT`."""
SHORT_TEXT = 300


@dataclass(frozen=True)
class Entry:
    """One row of an attempt's activity."""

    seconds: float
    label: str
    text: str
    refusal: str | None = None
    prose: bool = False
    output: str = ""


@dataclass
class TimelineAttempt:
    """One attempt with its texts and its rows of activity."""

    attempt: Attempt
    segment: Segment
    round: int
    offset: float
    """The seconds that the attempts before it took."""
    prompt: str
    answer: str
    findings: str
    entries: list[Entry] = field(default_factory=list)
    left_out: int = 0


class Timeline:
    """All of a run's attempts, blocks and hosts, for the page."""

    def __init__(self, record: Record) -> None:
        self._record, self._room, self._events = record, MAX_TOTAL_TEXT, 0
        self.input = self._cut(record.input or "", MAX_TEXT)
        self.attempts: list[TimelineAttempt] = []
        self.blocks: list[tuple[Attempt, Entry]] = []
        """The first MAX_BLOCKS refusals, kept even where the activity is cut short."""
        self.block_count = 0
        self.hosts: Counter[HostTried] = Counter()
        self.hosts_left_out = 0
        for attempt in record.state.attempts:
            self.attempts.append(self._timeline_attempt(attempt))
        for item in self.attempts:
            outputs = CommandOutputs(record.transcript_of(item.attempt))
            for event in record.events(item.attempt):
                output = outputs.take(event.subject) if isinstance(event, ToolJudged) else ""
                self._add(item, event, output)

    def _timeline_attempt(self, attempt: Attempt) -> TimelineAttempt:
        round, offset = 1, 0.0
        if self.attempts:
            last = self.attempts[-1]
            went_back = last.attempt.verdict == "needs-work" and attempt.index < last.attempt.index
            went_back = went_back and attempt.kind == last.attempt.kind == "segment"
            round, offset = last.round + went_back, last.offset + last.attempt.seconds
        return TimelineAttempt(
            attempt,
            self._record.state.segment_of(attempt),
            round,
            offset,
            prompt=self._cut(self._record.text(attempt, "prompt"), MAX_TEXT),
            answer=self._cut(self._record.text(attempt, "answer"), MAX_TEXT),
            findings=self._cut(self._record.text(attempt, "findings"), MAX_TEXT),
        )

    def _add(self, item: TimelineAttempt, event: Logged, output: str) -> None:
        entry = _entry(event, max(0, event.time - item.attempt.started.timestamp()))
        entry = replace(
            entry,
            label=entry.label[:SHORT_TEXT],
            text=self._cut(entry.text, MAX_EVENT_TEXT),
            output=self._cut(output, MAX_EVENT_TEXT) if entry.refusal is None else "",
            refusal=entry.refusal and self._cut(entry.refusal, MAX_EVENT_TEXT),
        )
        if isinstance(event, HostTried):
            self._count_host(replace(event, time=0))
        elif entry.refusal is not None:
            self.block_count += 1
            if self.block_count <= MAX_BLOCKS:
                self.blocks.append((item.attempt, entry))
        if self._events < MAX_EVENTS:
            self._events += 1
            item.entries.append(entry)
        else:
            item.left_out += 1

    def _count_host(self, host: HostTried) -> None:
        if host in self.hosts or len(self.hosts) < MAX_HOSTS:
            self.hosts[host] += 1
        else:
            self.hosts_left_out += 1

    def _cut(self, text: str, most: int) -> str:
        """Keeps both ends: a command may hide its point at the end, where test output has its summary."""
        most = most if self._room > 0 else SHORT_TEXT
        if len(text) > most:
            text = (
                f"{text[: most // 2]}\n[… {len(text) - most:,} characters left out …]\n{text[-most // 2 :]}"
            )
        self._room -= len(text)
        return text


def _entry(event: Logged, seconds: float) -> Entry:
    match event:
        case ToolJudged():
            return Entry(seconds, event.tool, event.subject, None if event.allowed else event.reason)
        case HostTried():
            return Entry(
                seconds, "Network", f"{event.host}:{event.port}", None if event.allowed else event.reason
            )
        case RequestRefused():
            return Entry(seconds, "Gateway", "A request to the provider", event.reason)
        case Said():
            return Entry(seconds, "Said", event.text, prose=True)
        case ApiRetried():
            return Entry(seconds, "API retry", event.text, prose=True)
        case LogFull():
            return Entry(seconds, "ccr", "The log was full. Later events were not recorded.", prose=True)
    return Entry(seconds, type(event).__name__, "")
