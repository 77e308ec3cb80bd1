"""One part's run: its settings, its progress, and the saved results that it resumes from."""

import json
import sys
from time import monotonic

from bench.common import report

SECONDS_BETWEEN_LOG_LINES = 10


class Run:
    def __init__(self, name, out, data, quick, fresh):
        self.name, self.data, self.quick = name, data, quick
        self.folder = out / "quick" if quick else out
        self.file = self.folder / "cache" / f"{name}.json"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        if fresh:
            self.file.unlink(missing_ok=True)
        self.saved = json.loads(self.file.read_text()) if self.file.exists() else {}

    def hardware(self):
        """That on which the saved results were begun."""
        return self.saved.setdefault("hardware", report.hardware("scikit-learn"))

    def results(self, measure, cases):
        """Case -> ``measure(*case)``, saved as each one ends. A case is a tuple of JSON values."""
        self.hardware()
        keys = {case: json.dumps(case) for case in cases}
        pending = [case for case, key in keys.items() if key not in self.saved]
        if reused := len(keys) - len(pending):
            _say(f"{self.name}: {reused} of {len(keys)} results are from {self.file}")
        for case in _with_progress(self.name, pending):
            self.saved[keys[case]] = measure(*case)
            draft = self.file.with_suffix(".part")  # an interruption cannot leave half a file
            draft.write_text(json.dumps(self.saved))
            draft.replace(self.file)
        return {case: self.saved[key] for case, key in keys.items()}

    def save_figure(self, figure, name, description):
        figure.savefig(self.folder / f"{name}.png", dpi=80)
        print(f"![{description}]({name}.png)\n")


def _with_progress(title, cases):
    """A terminal gets one line that changes, and a log gets a line now and then."""
    is_terminal, started, due = sys.stderr.isatty(), monotonic(), 0
    for done, case in enumerate(cases):
        elapsed = monotonic() - started
        line = f"{title}: {done + 1} of {len(cases)}, {elapsed:.0f} s, {', '.join(map(str, case))}"
        if is_terminal:
            _say(f"\r\x1b[K{line[:79]}", end="" if done + 1 < len(cases) else "\n")
        elif elapsed >= due:
            _say(line)
            due = elapsed + SECONDS_BETWEEN_LOG_LINES
        yield case


def _say(text, end="\n"):
    print(text, end=end, file=sys.stderr, flush=True)
