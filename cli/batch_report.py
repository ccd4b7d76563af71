"""What a batch says as it goes, and the JSON report that it leaves."""

from __future__ import annotations

import json
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from ..core.errors import listed
from ..core.io.outputs import REPORT, guarded
from ..core.storage import atomic_path
from .batch_plan import BatchPlan
from .messages import tell, version
from .workers import Reply

REPORT_VERSION = 1


def reported_inputs(path: Path) -> dict[str, str]:
    """By an earlier report, the input of each output that is there."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return {file["output"]: file["input"] for file in json.loads(path.read_bytes())["files"] if "outputs" in file}
    return {}


class Report:
    def __init__(self, path: Path, plan: BatchPlan, passed_over: dict[Path, str]) -> None:
        self.path, self.plan, self.passed_over = path, plan, passed_over
        self.results: dict[Path, Reply] = {source: {"status": "not run"} for source in plan}
        self.start, self.ended = time.perf_counter(), 0

    def add(self, source: Path, reply: Reply) -> None:
        self.results[source] = {"status": "failed"} | reply
        self.ended += 1
        on_terminal, cause = sys.stderr.isatty(), reply.get("error", "")
        if on_terminal and (cause or reply["notes"]):
            print(end="\r\x1b[K", file=sys.stderr)  # clears the progress bar's line
        if cause or not on_terminal:
            about = cause if cause.startswith(str(source)) else f"{source}{': ' * bool(cause)}{cause}"
            print(f"[{self.ended}/{len(self.plan)}] {self.results[source]['status']} {about}", file=sys.stderr)
        tell(source, reply.get("notes", ()))

    def finish(self) -> None:
        counts = Counter(result["status"] for result in self.results.values())
        files = [{"input": str(path), "output": str(self.plan[path]), **each} for path, each in self.results.items()]
        content = {
            "version": REPORT_VERSION,
            "pose_lift": version(),
            "seconds": round(time.perf_counter() - self.start, 3),
            **{status: counts[status] for status in ("done", "skipped", "failed")},
            "files": files,
            "passed_over": [{"input": str(path), "reason": reason} for path, reason in self.passed_over.items()],
        }
        with guarded(self.path, REPORT) as copies, atomic_path(self.path) as scratch:
            scratch.write_text(json.dumps(content, indent=1) + "\n")
        tell(self.path, copies)
        for reason in dict.fromkeys(self.passed_over.values()):
            names = [path.name for path, why in self.passed_over.items() if why == reason]
            print(f"passed over {listed(names)}: {reason}", file=sys.stderr)
        if self.passed_over:
            counts["passed over"] = len(self.passed_over)
        print(f"{', '.join(f'{number} {status}' for status, number in counts.items())}; the report is {self.path}")
