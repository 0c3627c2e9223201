"""The README and the manual work as they are written."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from pathlib import Path

from manual import ROOT, blocks, checkout, type_in
from rig import Cluster, wait_for

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def scenario_first_screen(c: Cluster) -> None:
    start, stop = blocks("README.md")[:2]
    assert start in "".join((ROOT / "README.md").read_text().splitlines(keepends=True)[:24]), "it is not on the first screen"
    (scratch := Path("/run/scratch")).mkdir(0o755)
    output = type_in(start + stop, checkout(c), TMPDIR=str(scratch))

    counts = re.findall(r"^(\d+) written by the process that started at (\S+)$", output, re.MULTILINE)
    assert [int(count) for count, _ in counts] == list(range(1, len(counts) + 1)), output
    assert len({started for _, started in counts}) == 2, output
    assert str(scratch) not in Path("/proc/self/mountinfo").read_text() and not list(scratch.iterdir())


def scenario_jobs(c: Cluster) -> None:
    path = f"{Path(c.binary).parent}:{os.environ['PATH']}"
    type_in("berth agent -dev >agent.log &", c.home, PATH=path)
    wait_for("the node", lambda: " ready" in type_in("berth node status || true", c.home, PATH=path))
    output = type_in("".join(blocks("docs/jobs.md")), c.home, PATH=path)
    assert "Hello from" in output and "Ahoy" in output, output


def scenario_commands_and_flags_exist(c: Cluster) -> None:
    """-h ends the parsing, so whatever is wrong before it is refused and nothing is run."""
    lines = [line for page in PAGES for block in blocks(str(page)) for line in block.replace("\\\n", " ").splitlines()]
    commands = [found[1] for line in lines if (found := re.match(r"berth ([^|&;<>]*)", line))]
    assert len(commands) > 50
    for command in commands:
        words = shlex.split(command, comments=True)
        if words[:2] in (["alloc", "exec"], ["var", "lock"]):
            words = words[:2]  # What follows is another program's.
        done = subprocess.run([c.binary, *words, "-h"], text=True, capture_output=True)
        assert done.returncode == 0 and done.stdout.startswith("Usage:"), f"berth {command}: {done.stderr}"


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def scenario_links_lead_somewhere(c: Cluster) -> None:
    faults = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                faults.append(f"{page.relative_to(ROOT)}: {file}#{anchor}")
    contents = (ROOT / "docs/README.md").read_text()
    faults += [f"the contents lack {page.name}" for page in PAGES if page.name != "README.md" and f"({page.name})" not in contents]
    assert not faults, faults
