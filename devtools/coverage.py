# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Line coverage of lib/ and drivers/. Usage: coverage.py BUILD_DIRECTORY LAB_COUNTS

The guests have another gcc, so their counts come as gcov's JSON. The lines that count are those
that this machine's gcc instruments; one is covered if any run, here or in a guest, reached it.
"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

LEAST = 85
OURS = re.compile(r"(?:\.\./)+(?:mnt/)?((?:lib|drivers)/.*)")

Line = tuple[str, int]


def lines_of(reports: Iterable[str]) -> Iterator[tuple[Line, bool]]:
    for report in reports:
        for source in json.loads(report)["files"]:
            match = OURS.fullmatch(source["file"])
            if match:
                name = os.path.normpath(match[1])
                for line in source["lines"]:
                    yield (name, line["line_number"]), line["count"] > 0


def row(name: str, lines: set[Line], by_tests: set[Line], by_any: set[Line]) -> str:
    shares = (100 * len(lines & reached) / len(lines) for reached in (by_tests, by_any))
    return "{:24}{:7}{:9.1f}%{:13.1f}%".format(name, len(lines), *shares)


def main(build: Path, lab_counts: Path) -> int:
    notes = [str(path.relative_to(build)) for path in build.rglob("*.gcno")]
    output = subprocess.run(["gcov", "--json-format", "--stdout", *notes], cwd=build, check=True,
                            capture_output=True, text=True).stdout
    host = list(lines_of(output.splitlines()))
    lines = {line for line, _ in host}
    on_host = {line for line, reached in host if reached}
    anywhere = set(on_host)
    for path in lab_counts.glob("*.json"):
        anywhere |= {line for line, reached in lines_of(path.read_text().splitlines()) if reached}

    folders: dict[str, set[Line]] = defaultdict(set)
    for line in lines:
        folders["/".join(line[0].split("/")[:2])].add(line)
    print("{:24}{:>7}{:>10}{:>14}".format("Folder", "Lines", "Host", "With guests"))
    for folder in sorted(folders):
        print(row(folder, folders[folder], on_host, anywhere))
    print(row("All", lines, on_host, anywhere))
    missed = build / "lines-not-run.txt"
    missed.write_text("".join(f"{name}:{number}\n" for name, number in sorted(lines - anywhere)))
    print(f"The lines that did not run are in {missed}.")
    if 100 * len(lines & anywhere) < LEAST * len(lines):
        print(f"dev: that is under {LEAST}%", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
