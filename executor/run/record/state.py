"""What is known about a run: the content of its record's `run.json`."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from executor.backends.protocol import BackendName, BackendTraits
from executor.backends.table import BACKENDS
from executor.chain.schema import Chain, Segment
from executor.project.recipe import Recipe
from executor.workspace.protocol import Change, WorkspaceLocation

FORMAT = 1

Status = Literal["merged", "done", "kept", "failed"]
Reason = Literal[
    "passed", "no-changes", "requested", "overridden", "error", "limit", "invalid", "review",
    "conflict", "dirty", "branch-moved", "sensitive", "protected", "stopped", "question", "signal",
]  # fmt: skip
EXIT_CODES: dict[Reason, int] = {
    "passed": 0, "no-changes": 0, "requested": 0, "overridden": 0,
    "error": 1, "limit": 1,
    "invalid": 2,
    "review": 3,
    "conflict": 4, "dirty": 4, "branch-moved": 4, "sensitive": 4, "protected": 4,
    "stopped": 5, "question": 5,
    "signal": 130,
}  # fmt: skip


AttemptKind = Literal["segment", "recheck", "setup", "baseline", "original-tests", "without-change"]
"""Only a segment moves the chain on. The others are set-up, and a `run:` review on another tree:

- `recheck`: on the tree that is merged.
- `baseline`: on the starting commit.
- `original-tests`: on the work, with the protected files as they were at the start.
- `without-change`: on the starting commit, with the work's protected files.
"""


CostSource = Literal["profile", "table", "estimate"]
"""Where the prices came from. The later ones are less sure."""

_PURPOSES: dict[AttemptKind, str] = {
    "recheck": "recheck",
    "baseline": "at the start",
    "original-tests": "with the original tests",
    "without-change": "without the change",
}


def now() -> datetime:
    return datetime.now(UTC)


class Stored(BaseModel, extra="allow", hide_input_in_errors=True, defer_build=True):
    """A part of a record. A field that a later version added is kept, and saved again as it was.

    Every field added after format 1 needs a default, so that older records still open.
    """


class Tokens(Stored):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @classmethod
    def sum(cls, parts: Iterable["Tokens"]) -> "Tokens":
        listed = list(parts)
        return cls(**{name: sum(getattr(part, name) for part in listed) for name in cls.model_fields})


class Attempt(Stored):
    """One try at one segment. Its texts and events are files of the record."""

    number: int
    """Its place among all the run's attempts, from 1."""
    index: int
    """Which of the chain's segments it is, from 0. Set-up has SETUP_INDEX."""
    name: str
    attempt: int
    """Its place among this segment's attempts, from 1."""
    kind: AttemptKind = "segment"
    status: Literal["running", "done", "failed", "interrupted", "skipped", "rolled-back"] = "running"
    message: str = ""
    """Why it failed, or why the review gave no `pass`."""
    verdict: Literal["pass", "needs-work"] | None = None
    profile: str | None = None
    model: str | None = None
    started: datetime = Field(default_factory=now)
    seconds: float = 0
    tokens: Tokens = Field(default_factory=Tokens)
    cost_usd: float | None = None
    cost_source: CostSource | None = None
    """None in an older record, whose cost is Claude Code's estimate of its own calls."""
    provider: str | None = None
    """Names its provider's address."""
    asked: str | None = None
    """Names what it was asked, apart from feedback and notes."""
    continues: int | None = None
    """The number of the attempt whose conversation it went on with."""
    requests: int = 0
    waited: float = 0
    """How many of its seconds were spent waiting for the provider."""
    gave_way: bool = False
    """It was ended for a long wait. The next attempt goes on with what is left of its limits."""
    calls: int = 0
    blocked: int = 0
    before: str | None = None
    commit: str | None = None
    """The workspace's newest seal after the attempt, which equals `before` if it changed nothing."""
    tree: str | None = None
    """For a review, the id of the tree of files that it was given."""
    ran_on: str | None = None
    """For a `run:` review, the commit with that tree."""
    about: str | None = None
    """For a comparison, the tree of the work that it says something about."""
    clean: bool = False
    """It ran in the clean room."""
    cached: bool = False
    """Nothing ran: set-up's files came from the store, or this check of this tree had its result."""
    exit_code: int | None = None
    """That of a `run:` review's own command. None if the command did not run to its end."""
    tests_ran: int | None = None
    """How many tests the output reports as run. None if it holds no summary that ccr knows."""
    tests_skipped: int = 0
    ignored_files: list[str] = Field(default_factory=list)
    """For a check that failed in the clean room, the first of the ignored files that agents had written."""
    sealed: bool = False
    sealed_late: bool = False
    """It was sealed only after its run had ended, so the seal may hold what someone else did meanwhile."""
    emptied: bool = False
    """The late seal deleted more files than it left, so someone probably emptied the workspace."""
    changes: list[Change] = Field(default_factory=list)
    """The first of the files that it changed, sensitive ones first."""
    changed: int = 0
    commit_messages: list[str] = Field(default_factory=list)
    """Those of the agent's own commits."""
    edited_after: list[str] = Field(default_factory=list)
    """The files that the user edited before the next attempt. A rollback leaves them alone."""

    @property
    def used_model(self) -> bool:
        return self.profile is not None

    @property
    def is_comparison(self) -> bool:
        return self.kind in ("original-tests", "without-change")

    @property
    def purpose(self) -> str | None:
        """Why a review ran outside the chain's order, in a few words."""
        return _PURPOSES.get(self.kind)

    @property
    def result(self) -> str:
        """Its verdict or status. A run for information is only red or green, since it judges no work."""
        if self.status != "done" or not self.verdict:
            return self.status
        if self.kind == "baseline" or self.is_comparison:
            return "green" if self.verdict == "pass" else "red"
        return self.verdict

    @property
    def changed_files(self) -> bool:
        return self.changed > 0 or self.commit != self.before


class ReachedHost(Stored):
    host: str
    port: int
    public_only: bool


class SetupNetwork(Stored):
    """What `network: setup` grants."""

    hosts: list[ReachedHost] = Field(default_factory=list)
    variables: dict[str, str] = Field(default_factory=dict)
    """Those that name the user's package indexes."""


class Protection(Stored):
    """What one tree of the work does to the files that decide its checks."""

    tree: str
    changes: list[Change] = Field(default_factory=list)
    """The protected files that it changes."""
    dependencies: list[str] = Field(default_factory=list)
    """Those of them in which only dependencies changed. They stay as they are in a comparison."""
    mixed: list[str] = Field(default_factory=list)
    """Those of them that are source with tests inside, so that no comparison can judge them."""
    install_code: dict[str, str] = Field(default_factory=dict)
    """The changed files whose code set-up runs, each with the reason."""
    adds_tests: bool = False
    """Whether it adds or changes tests, and changes something else too."""


class Amendment(Stored):
    """What the user changed when they resumed or continued the run."""

    time: datetime = Field(default_factory=now)
    profile: str | None = None
    max_cost_usd: float | None = None
    segment_cap: int | None = None
    """The index of the segment whose own cap had stopped the run, and is raised too."""
    allow_hosts: list[str] = Field(default_factory=list)
    network: Literal["none", "setup", "public"] | None = None

    @property
    def opens_network(self) -> bool:
        return bool(self.allow_hosts or self.network)


class FollowUp(Stored):
    """The user sent the chain back to a segment."""

    after: int
    """How many attempts there were by then."""
    index: int
    note: str = ""
    question: str = ""
    """What an agent had asked, if the note answers that."""


class PullRequest(Stored):
    remote: str
    branch: str
    base: str
    commits: list[str] = Field(default_factory=list)
    """Those that ccr has pushed, or begun to. Only they may be replaced."""
    url: str | None = None


class Outcome(Stored):
    """How a run ended."""

    status: Status
    reason: Reason
    message: str
    commit: str | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.reason]


class RunState(Stored):
    """The content of `run.json`."""

    format: int = FORMAT
    id: str
    started: datetime = Field(default_factory=now)
    chain: Chain
    chain_file: str
    """Empty for the chain of `ccr run`."""
    started_in: str
    """Where ccr was started: the chain's relative paths are relative to it."""
    backend: BackendName
    keep: bool = False
    untrusted: bool = False
    fresh: bool = False
    """Set-up runs even if the store has its files."""
    recipe: Recipe | None = None
    """What was detected. `chain` holds it already."""
    setup_entry: str | None = None
    """The name of the store's entry with this run's set-up."""
    setup_network: SetupNetwork = Field(default_factory=SetupNetwork)
    setup_scripts: list[str] = Field(default_factory=list)
    """The files whose code set-up runs, if it is given secrets."""
    protection: Protection | None = None
    accepted: str | None = None
    """Names the tree, and the reasons to hold it, that a person has seen and accepted."""
    profiles: dict[int, str] = Field(default_factory=dict)
    """Each model segment's qualified profile, so that `resume` uses the same ones."""
    fallbacks: dict[int, list[str]] = Field(default_factory=dict)
    max_wait: float = 6 * 3600
    """The most seconds that one start of ccr waits for providers."""
    resume_after: datetime | None = None
    """When the provider may be back, if the run ended for that."""
    amendments: list[Amendment] = Field(default_factory=list)
    """`chain` holds them already."""
    follow_ups: list[FollowUp] = Field(default_factory=list)
    follows: str | None = None
    """The id of the merged run that this one continues."""
    publishes: bool = False
    """Work that passes goes to a pull request."""
    pull_request: PullRequest | None = None
    squash: bool = False
    """The user asked for one commit, whatever the chain says."""
    commit_message: str | None = None
    """The user's own message for it."""
    paths: dict[str, str] = Field(default_factory=dict)
    """What each of `allow_paths` resolved to at the start."""
    location: WorkspaceLocation = Field(alias="place")
    opened: bool = False
    """Whether the workspace is there, whole."""
    attempts: list[Attempt] = Field(default_factory=list)
    prompts: dict[int, str] = Field(default_factory=dict)
    """Prompts that the user replaced at a pause."""
    note: str | None = None
    """What the user told the segment that they rolled back."""
    undoing: list[int] = Field(default_factory=list)
    """The numbers of rolled-back attempts whose files may still be in the workspace."""
    merging: bool = False
    """The work was approved and its merge has begun."""
    override: str | None = None
    """The merge rules' objection to the work, if a person has told ccr to merge it all the same."""
    outcome: Outcome | None = None
    """None while the run is live, or if ccr was killed."""
    discarded: bool = False
    warnings: list[str] = Field(default_factory=list)
    saved: list[str] = Field(default_factory=list)
    """What could not be committed, and is in the record's `saved` folder."""
    leftovers: list[str] = Field(default_factory=list)
    """What could not be deleted yet."""
    redacted: list[str] | None = None
    """Which of `chain`, `input`, `prompts` and `note` lost a secret in the record. None if not known."""

    @property
    def backend_traits(self) -> BackendTraits:
        return BACKENDS[self.backend].traits

    @property
    def contained(self) -> bool:
        """Whether the run's processes are kept from the user's files and network."""
        return self.backend_traits.contained

    @property
    def isolated(self) -> bool:
        """Whether the run works on a copy, and not in the user's own folder."""
        return self.location.traits.isolated

    def segment_of(self, attempt: Attempt) -> Segment:
        return self.chain.segment_at(attempt.index)

    def withdraw_approval(self) -> None:
        """Forget that a merge was approved, because the work has changed or the merge was given up."""
        self.merging, self.override = False, None

    @property
    def tokens(self) -> Tokens:
        return Tokens.sum(attempt.tokens for attempt in self.attempts)

    @property
    def cost_usd(self) -> float | None:
        costs = [attempt.cost_usd for attempt in self.attempts if attempt.cost_usd is not None]
        return sum(costs) if costs else None

    @property
    def cost_source(self) -> CostSource | None:
        """The least sure among its attempts'."""
        used = {each.cost_source or "estimate" for each in self.attempts if each.cost_usd is not None}
        return next((source for source in reversed(get_args(CostSource)) if source in used), None)
