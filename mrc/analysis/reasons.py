"""Every refusal that the analyzer can give. `mrc/cli/explanations` has a page for each code."""

from typing import NamedTuple

from mrc.diagnostics import Diagnostic, Span


class Reason(NamedTuple):
    code: str
    message: str
    label: str
    help: str

    def at(self, span: Span | None, subject: str = "") -> Diagnostic:
        return Diagnostic(self.code, self.message.format(subject), span, self.label, self.help)


DATA_LOOP = Reason(
    "M001",
    "the number of emits depends on how often a loop runs",
    "has no length that follows from the parameters and the record's",
    "if every record emits the same number of pairs, declare it with `job.setEmitNum(n)`",
)
DATA_BRANCH = Reason(
    "M002",
    "the number of emits depends on a condition",
    "is decided record by record",
    "for a static count, emit the same number of pairs on both sides",
)
EXCEPTION = Reason(
    "M003",
    "the number of emits depends on whether an exception is raised",
    "may stop part of the way through",
    "keep only what can fail inside `try`, and compute values after it",
)
RECURSION = Reason(
    "M004",
    "`{}` emits and calls itself",
    "is recursive",
    "write the recursion as a loop to get a formula",
)
BUDGET = Reason(
    "M005",
    "the count is too intricate for a formula",
    "is where the analyzer's budget ran out",
    "nothing needs to change: a runahead clone counts exactly",
)
INDIRECT_EMIT = Reason(
    "M006",
    "emits happen out of the analyzer's sight",
    "may emit, any number of times",
    "call `emit`, and the helpers that call it, directly",
)
WRITES_STATE = Reason(
    "M010",
    "`{}` is changed, so the function runs as one sequence, not in parallel",
    "outlives this call",
    "emit what you collect and total it in the reducer, or count it with `mrc.count`",
)
OUTSIDE_EFFECT = Reason(
    "M011",
    "`{}` may have an effect outside the job",
    "must not run twice",
    "move it to the top level or a set-up hook; to tally events, use `mrc.count`",
)
RANDOMNESS = Reason(
    "M012",
    "`{}` gives a different value each time",
    "may differ between counting and mapping",
    "derive the choice from the record, for example with `random.Random(key)`",
)
UNKNOWN_CODE = Reason(
    "M013",
    "the analyzer cannot see what `{}` does",
    "may emit or have effects",
    "define it in a file beside the program, or declare the count with `job.setEmitNum(n)`",
)
SEEDED_DRAW = Reason(
    "M014",
    "`{}` draws from a seeded generator, so the function runs as one sequence, not in parallel",
    "depends on every earlier draw",
    "seed a generator for each record, for example `random.Random(key)`",
)
READS_STATE = Reason(
    "M015",
    "the number of emits depends on `{}`, which changes while the job runs",
    "may differ between counting and mapping",
    "build tables at the program's top level, and leave them unchanged",
)
NO_COPY = Reason(
    "M016",
    "a runahead clone cannot reproduce {}",
    "decides the number of emits",
    "move it into a helper that does not emit",
)
NOT_A_FOLD = Reason(
    "M020",
    "the {} is not a fold, so every value is stored",
    "needs the values themselves",
    "use the values only through `sum`, `len`, `min`, `max`, `any`, `all` or running totals",
)
