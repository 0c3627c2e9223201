#!/usr/bin/python3
"""Shows that the random-fault test can fail: breaks one rule at a time, and expects the test to catch each.

Usage: break_rules.py BUILD_DIRECTORY, once sim_test has been built there. The sources are not touched.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Breach:
    rule: str
    file: str
    sound: str
    broken: str
    symptom: str
    tests: str = "RandomFaults.NoSecondWriter*"


TWO_WRITERS = "has two users|pulled from under"
WITH_LEASES = "RandomFaults.NorWhen*"
BREACHES = [
    Breach("a claim waits until its rival has been released", "disk_rules.cpp",
           "} else if (holds_disk(other)) {", "} else if (holds_disk(other) && other.step != ClaimStep::withdrawn) {",
           "has two users"),
    Breach("the detach waits for the node's report", "attach_rules.cpp",
           "return is_held ? std::nullopt : std::optional(ControllerStep::detach);", "return ControllerStep::detach;",
           "detached under a mount|pulled from under"),
    Breach("an attach that reports an error is perhaps done", "attach_rules.cpp",
           "if (is_attach) attachment.was_not_found = is_not_found;", "if (is_attach) attachment.may_be_attached = false;",
           "is attached to|detached under a mount|pulled from under"),
    Breach("the last claim unstages before it is released", "mount_rules.cpp",
           "if (record.staging == Progress::absent || has_heir)", "if (true || has_heir)",
           "detached under a mount|has a mount"),
    Breach("a fence waits for the shims' freeze", "fence_rules.cpp",
           "terms->length + terms->allowance + fence_margin(*terms)", "terms->length", TWO_WRITERS, WITH_LEASES),
    Breach("a fence waits out what vouchers gave", "fence_rules.cpp",
           "latest = std::max(latest, vouched);", "", TWO_WRITERS, WITH_LEASES),
    Breach("renewals and revocations need a majority", "lease_rules.cpp",
           "return count * 2 > terms.vouchers.size();", "return true;", TWO_WRITERS, WITH_LEASES),
]


def build_with(breach: Breach, build: Path, scratch: Path) -> Path:
    source = ROOT / "src/volumes" / breach.file
    text = source.read_text()
    assert text.count(breach.sound) == 1, f"{source} no longer has {breach.sound!r}"
    copy, program = scratch / breach.file, scratch / "sim_test"
    copy.write_text(text.replace(breach.sound, breach.broken))

    (unit,) = [u for u in json.loads((build / "compile_commands.json").read_text()) if u["file"] == str(source)]
    compile_words = shlex.split(unit["command"])
    compile_words = compile_words[: compile_words.index("-o")]
    subprocess.run([*compile_words, "-w", "-o", scratch / "broken.o", "-c", copy], cwd=build, check=True)

    # An object that is named on the command line wins over the library's.
    commands = subprocess.run(["ninja", "-t", "commands", "-s", "tests/sim_test"], cwd=build, check=True,
                              capture_output=True, text=True).stdout
    link = commands.replace("-o tests/sim_test", f"{scratch}/broken.o -o {program}")
    subprocess.run(link, shell=True, cwd=build, check=True)
    return program


def main() -> int:
    missed = 0
    for breach in BREACHES:
        with tempfile.TemporaryDirectory() as scratch:
            program = build_with(breach, Path(sys.argv[1]).resolve(), Path(scratch))
            done = subprocess.run([program, f"--gtest_filter={breach.tests}"], capture_output=True, text=True,
                                  env={**os.environ, "BERTH_SIM_RUNS": "300"})
        symptom = re.search(f"[^\"\n]*(?:{breach.symptom})[^\"\n]*", done.stdout)
        seed = re.search(r"BERTH_SIM_SEED=\d+", done.stdout)
        if done.returncode and symptom and seed:
            print(f"ok   broke that {breach.rule}: {symptom[0]} ({seed[0]})", flush=True)
        else:
            missed += 1
            print(f"FAIL broke that {breach.rule}, and it was not caught\n{done.stdout[:2000]}", flush=True)
    print(f"{len(BREACHES) - missed} passed, {missed} failed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
