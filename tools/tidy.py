#!/usr/bin/python3
"""Runs clang-tidy on the project's libraries and programs, except those unchanged since they last passed.

Each is read as one unit, so that its headers are walked once. That also finds two files with the same
local name, which would break the build as soon as they fell into one batch.

A pass is remembered outside the checkout, in $XDG_CACHE_HOME/berth-tidy, with a digest of every file
that the unit read. So it holds for any clone with the same sources, flags, config and clang-tidy.
"""

from __future__ import annotations

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
CONFIG = ROOT / ".clang-tidy"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth-tidy"
CACHE_LIFETIME_S = 30 * 24 * 3600

# Without the precompiled header, a library that does not include what it uses fails to parse.
UNWANTED_FLAGS = {"-o": 1, "-c": 1, "-Winvalid-pch": 0, "-Werror": 0}
UNWANTED_CLANG_FLAGS = {"-include-pch": 3, "-include": 3, "-fno-pch-timestamp": 1}


@dataclass(frozen=True)
class Unit:
    target: str
    sources: tuple[Path, ...]
    flags: tuple[str, ...]


def lint_flags(command: str) -> tuple[str, ...]:
    """The flags of a compile command that bear on what the source means."""
    words, kept = shlex.split(command)[1:], []
    while words:
        word = words.pop(0)
        operands = UNWANTED_CLANG_FLAGS.get(words[0]) if word == "-Xclang" else UNWANTED_FLAGS.get(word)
        if operands is None:
            kept.append(word)
        else:
            del words[:operands]
    return tuple(kept)


def written_sources(compiled: Path, build: Path) -> list[Path]:
    """The files of a batch, or the file itself. None that were generated."""
    names = re.findall(r'#include "(.+)"', compiled.read_text()) if compiled.parent.name == "Unity" else [compiled]
    return [source for name in names if not (source := Path(name).resolve()).is_relative_to(build)]


def find_units(build: Path, paths: list[Path]) -> list[Unit]:
    """Largest first, so that no core is left alone with one at the end."""
    sources: dict[str, list[Path]] = defaultdict(list)
    flags: dict[str, tuple[str, ...]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        (target,) = re.findall(r" -o \S*CMakeFiles/([^/]+)\.dir/", entry["command"])
        if written := written_sources(Path(entry["file"]), build):
            sources[target] += written
            flags.setdefault(target, lint_flags(entry["command"]))
    units = [Unit(target, tuple(sorted(files)), flags[target]) for target, files in sources.items()
             if any(file.is_relative_to(path) for file in files for path in paths)]
    return sorted(units, key=lambda unit: len(unit.sources), reverse=True)


def portable(text: str) -> str:
    """The text with paths in the checkout made relative, and links to headers followed."""
    return re.sub(r"build/[^/\s]+/include/\w+/", "src/", text.replace(f"{ROOT}/", ""))


@functools.cache
def digest(name: str) -> str | None:
    try:
        return hashlib.sha256((ROOT / name).read_bytes()).hexdigest()
    except OSError:
        return None


@functools.cache
def tidy_version() -> str:
    return subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout


def record_of(unit: Unit) -> Path:
    """Where a pass of these very sources, with these flags and checks, is remembered."""
    contents = [digest(str(file)) for file in (*unit.sources, __file__, CONFIG)]
    key = json.dumps([tidy_version(), unit.target, portable(" ".join(unit.flags)), contents])
    return CACHE / hashlib.sha256(key.encode()).hexdigest()


def has_passed(unit: Unit) -> bool:
    record = record_of(unit)
    try:
        inputs: dict[str, str] = json.loads(record.read_text())
        record.touch()
    except (OSError, ValueError):
        return False
    return all(digest(name) == known for name, known in inputs.items())


def remember_pass(unit: Unit, make_rule: str, started: float) -> None:
    words = re.findall(r"(?:\\ |[^\s\\])+", make_rule.partition(": ")[2])
    files = [Path(word.replace("\\ ", " ")).resolve() for word in words[1:]]  # The first is the unit itself.
    # What was edited meanwhile may not be what passed.
    if not files or any(not file.exists() or file.stat().st_mtime >= started for file in files):
        return
    names = [portable(str(file)) for file in files]
    record_of(unit).write_text(json.dumps({name: digest(name) for name in names}))


def lint(unit: Unit, started: float) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        whole, rule = Path(scratch, "whole.cpp"), Path(scratch, "whole.d")
        whole.write_text("".join(f'#include "{source}"\n' for source in unit.sources))
        # clang-tidy drops -MD unless it comes by way of the preprocessor.
        command = [TIDY, "--quiet", f"--config-file={CONFIG}", str(whole), "--", *unit.flags, f"-Wp,-MD,{rule}"]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
        if done.returncode == 0:
            remember_pass(unit, rule.read_text(), started)
            return True
    findings = re.sub(r"^\d+ warnings? .*generated\.\n", "", done.stdout, flags=re.MULTILINE)
    print(portable(f"FAIL {unit.target}\n{findings}"), end="", flush=True)
    return False


def forget_old_passes() -> None:
    for record in CACHE.iterdir():
        if time.time() - record.stat().st_mtime > CACHE_LIFETIME_S:
            record.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="only the libraries with files in these paths")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    if not (args.build / "compile_commands.json").exists():
        parser.error(f"{args.build} is not configured; use ./dev lint")
    units = find_units(args.build.resolve(), [path.resolve() for path in args.paths] or [ROOT])
    if not units:
        parser.error("no unit of the build is in those paths")

    started = time.time()
    CACHE.mkdir(parents=True, exist_ok=True)
    forget_old_passes()
    changed = [unit for unit in units if not has_passed(unit)]
    print(f"{len(changed)} of {len(units)} units to check", flush=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        failures = list(pool.map(lambda unit: lint(unit, started), changed)).count(False)
    print(f"{failures} with findings, in {time.time() - started:.0f} s")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
