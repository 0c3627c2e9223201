#!/usr/bin/python3
"""Shows that the simulation can fail: breaks one rule at a time, and expects some seed to catch each.

Usage: break_rules.py BUILD_DIRECTORY [PATTERN], once berth-sim has been built there. The sources are not touched.
"""

from __future__ import annotations

import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_SEEDS = 5000
MOST_FAILURES = 10  # A broken rule may first show in another way than the one that it guards against.


@dataclass(frozen=True)
class Breach:
    rule: str
    file: str
    sound: str
    broken: str
    symptom: str
    course: str = "single"


TWO_WRITERS = "has two users|pulled from under"
BREACHES = [
    Breach("a claim waits until its rival has been released", "volumes/disk_rules.cpp",
           "} else if (holds_disk(other)) {", "} else if (holds_disk(other) && other.step != ClaimStep::withdrawn) {",
           "has two users"),
    Breach("a single-node disk is detached before it is attached elsewhere", "volumes/disk_rules.cpp",
           "return !is_multi_node(attachment.capability) || !is_multi_node(claim.capability);", "return false;",
           "still has it"),
    Breach("the detach waits for the node's report", "volumes/attach_rules.cpp",
           "return is_held ? std::nullopt : std::optional(ControllerStep::detach);", "return ControllerStep::detach;",
           "detached under a mount|pulled from under|it is not attached"),
    Breach("an attach that reports an error is perhaps done", "volumes/attach_rules.cpp",
           "if (is_attach) attachment.was_not_found = is_not_found;", "if (is_attach) attachment.may_be_attached = false;",
           "has forgotten it|still has it"),
    Breach("a disk is staged before it is published", "volumes/mount_rules.cpp",
           "record.staging == Progress::made || !situation.plugin->requires_node_stage_volume", "true", "it is not staged"),
    Breach("a mount stays until its task has ended", "volumes/mount_rules.cpp",
           "return !claim.is_over && !claim.is_vacated;", "return !claim.is_over && !claim.lacks_lease;",
           "unpublished under a task"),
    Breach("the last claim unstages before it is released", "volumes/mount_rules.cpp",
           "if (record.staging == Progress::absent || has_heir)", "if (true || has_heir)", "detached under a mount|is left over"),
    Breach("a shim freezes its task when the lease has run out", "volumes/lease_rules.cpp",
           "return until + terms.allowance;", "return until + terms.allowance + 1h;", TWO_WRITERS),
    Breach("renewals and revocations need a majority", "volumes/lease_rules.cpp",
           "return count * 2 > terms.vouchers.size();", "return count > 0;", TWO_WRITERS),
    Breach("a voucher that restarts assumes that it vouched just then", "volumes/lease_rules.cpp",
           "last_vouched.value_or(started)", "last_vouched.value_or(started - 1h)", TWO_WRITERS),
    Breach("a fence waits for the shims' freeze", "volumes/fence_rules.cpp",
           "terms->length + terms->allowance + fence_margin(*terms)", "terms->length", TWO_WRITERS),
    Breach("a fence waits out what vouchers gave", "volumes/fence_rules.cpp",
           "latest = std::max(latest, vouched);", "", TWO_WRITERS),
    Breach("a new leader assumes that its predecessor renewed at the takeover", "volumes/fence_rules.cpp",
           "std::max(renewals.takeover, renewals.by_leader.value_or(renewals.takeover))",
           "renewals.by_leader.value_or(Instant())", TWO_WRITERS),
    Breach("only what a node has promised to stop is fenced by time", "volumes/fence_rules.cpp",
           "if (binds(*terms, alloc_id)) continue;", "continue;", TWO_WRITERS),
    Breach("a voucher stops vouching once it is told to", "client/lease/voucher.cpp",
           "if (duties.wards != store_.duties().wards || !duties.revoked.empty())",
           "if (duties.wards != store_.duties().wards && duties.revoked.empty())", TWO_WRITERS),
    Breach("a task whose volume was taken is never thawed", "client/lease/lease_keeper.cpp",
           "is_forfeited(id) ? Status() : write_file(id)", "write_file(id)", TWO_WRITERS),
    Breach("a node that is out of touch refuses calls for its controller", "client/session.cpp",
           "request.target.starts_with(protocol::controller_call_path)", "false",
           "detached under a mount|pulled from under|has forgotten it|still has it"),
    Breach("a newcomer waits for the room of a lost allocation", "client/room.cpp",
           "if (std::ranges::none_of(occupants, &Occupant::is_leaving)) return false;", "return false;",
           "is over-committed|is given twice"),
    Breach("an allocation has ended only when its tasks have", "client/alloc_rules.cpp",
           "  if (all_tasks_dead(state)) {\n    // Its work", "  if (all_tasks_dead(state) || state.stop_cause != StopCause::none) {\n    // Its work",
           "while its process lives"),
    Breach("the scheduler gives out only free ports", "scheduler/ports.cpp",
           "!holdings_.has_port(number, address.ip)", "true", "is given twice"),
    Breach("nothing leaves a leader before it is durable", "store/store.cpp",
           "if (log_ == nullptr && unsaved_.empty() && waiters_.empty()) return callback({});", "return callback({});",
           "acknowledged and is lost|has forgotten it|it is not attached|" + TWO_WRITERS, "cluster"),
]


def compile_with(breach: Breach, build: Path, scratch: Path) -> Path:
    """Gives the object that holds the broken file: its own, or that of its batch."""
    source = ROOT / "src" / breach.file
    text = source.read_text()
    assert text.count(breach.sound) == 1, f"{source} no longer has {breach.sound!r}"
    copy, made = scratch / source.name, scratch / "broken.o"
    copy.write_text(text.replace(breach.sound, breach.broken))

    def holds_it(file: Path) -> bool:
        return file == source or (file.parent.name == "Unity" and f'"{source}"' in file.read_text())

    (unit,) = [u for u in json.loads((build / "compile_commands.json").read_text()) if holds_it(Path(u["file"]))]
    if unit["file"] != str(source):
        batch = Path(unit["file"]).read_text().replace(str(source), str(copy))
        (copy := scratch / "batch.cpp").write_text(batch)
    words = shlex.split(unit["command"])
    subprocess.run([*words[: words.index("-o")], "-w", "-o", made, "-c", copy], cwd=build, check=True)
    return made


def link_with(broken: Path, build: Path) -> Path:
    """An object that is named on the command line wins over the library's."""
    program = broken.with_name("berth-sim")
    command = subprocess.run(["ninja", "-t", "commands", "-s", "tests/berth-sim"], cwd=build, check=True,
                             capture_output=True, text=True).stdout
    subprocess.run(command.replace("-o tests/berth-sim", f"{broken} -o {program}"), shell=True, cwd=build, check=True)
    return program


def failures(program: Path, course: str) -> Iterator[str]:
    """A run ends at its first failing seed, so the next begins after that."""
    first = 1
    while first <= MOST_SEEDS:
        argv = [str(program), "--course", course, "--first", str(first), "--seeds", str(MOST_SEEDS - first + 1)]
        found = re.search(r"^FAIL (seed (\d+).*)", subprocess.run(argv, capture_output=True, text=True).stdout, re.MULTILINE)
        if not found:
            return
        yield found[1]
        first = int(found[2]) + 1


def is_caught(breach: Breach, build: Path) -> bool:
    others = []
    with tempfile.TemporaryDirectory() as scratch:
        program = link_with(compile_with(breach, build, Path(scratch)), build)
        for failure in islice(failures(program, breach.course), MOST_FAILURES):
            if re.search(breach.symptom, failure):
                print(f"ok   {breach.rule}: {failure}", flush=True)
                return True
            others.append(failure)
    print(f"FAIL {breach.rule}: no seed showed {breach.symptom!r}", *others, sep="\n", flush=True)
    return False


def main() -> int:
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    verdicts = [is_caught(breach, Path(sys.argv[1]).resolve()) for breach in BREACHES if re.search(pattern, breach.rule)]
    print(f"{sum(verdicts)} passed, {len(verdicts) - sum(verdicts)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
