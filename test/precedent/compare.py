# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Compare our shapes with those of other drivers, and apply the exceptions."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Iterator

from shapes import Shape, Shapes

# These follow from where a ring or a WQE happens to lie, so they tie no other field to themselves.
PLACEMENT = re.compile(r'(wq\.)?(log_page_size|log_wq_pg_sz|page_offset|wqe_index)')


@dataclass(frozen=True, order=True)
class Finding:
    kind: str  # of command or WQE
    text: str  # "only FIELD", "lacks FIELD" or "FIELD without FIELD"
    path: str  # of our driver
    theirs: str  # the senders whose shapes show it


def union(shapes: list[Shape]) -> set[str]:
    return set().union(*(shape.fields() for shape in shapes))


def missing(ours: list[Shape], theirs: list[Shape]) -> set[str]:
    """
    The fields that all their shapes have, and that we leave out. A flag counts if we ever leave it
    out. A number may be zero by chance, so it counts only if we never set it.
    """
    flags = set.intersection(*(shape.flags for shape in theirs))
    numbers = set.intersection(*(shape.constant_numbers() for shape in theirs))
    our_flags = set.intersection(*(shape.flags for shape in ours))
    return (flags - our_flags) | (numbers - union(ours))


def having(shapes: list[Shape], name: str) -> list[Shape]:
    return [shape for shape in shapes if name in shape.fields()]


def compare_kind(ours: list[Shape],
                 senders: dict[str, list[Shape]]) -> Iterator[tuple[str, list[str]]]:
    """Each finding about one kind of command, with the senders whose shapes show it."""
    theirs = [shape for shapes in senders.values() for shape in shapes]
    if not theirs:
        yield 'only we send it', []
        return
    our_fields, their_fields = union(ours), union(theirs)
    their_values = set().union(*(shape.values for shape in theirs))
    for name in our_fields - their_fields:
        yield f'only {name}', list(senders)
    for value in set().union(*(shape.values for shape in ours)) - their_values:
        if value.split('=')[0] in their_fields:
            yield f'only {value}', list(senders)

    lacking = missing(ours, theirs)
    for name in lacking:
        yield f'lacks {name}', list(senders)

    for name in our_fields & their_fields:
        if PLACEMENT.fullmatch(name):
            continue
        users = [sender for sender, shapes in senders.items() if having(shapes, name)]
        for other in missing(having(ours, name), having(theirs, name)) - lacking:
            # If one driver alone sets the field, and it sets the other one in every command, then
            # nothing shows that the two belong together.
            if len(users) > 1 or other not in missing([Shape()], senders[users[0]]):
                yield f'{name} without {other}', users


def compare(ours: Shapes, theirs: Shapes) -> list[Finding]:
    return sorted(Finding(kind, text, path, ', '.join(sorted(senders)))
                  for kind in ours.kinds for path, shapes in ours.of(kind).items()
                  for text, senders in compare_kind(shapes, theirs.of(kind)))


@dataclass(frozen=True)
class Exemption:
    """A line of exceptions.txt. The kind and the finding are shell patterns."""
    paths: tuple[str, ...]
    kind: str
    text: str

    def covers(self, finding: Finding) -> bool:
        return (finding.path in self.paths and fnmatchcase(finding.kind, self.kind) and
                fnmatchcase(finding.text, self.text))


def read_exceptions(path: Path) -> list[Exemption]:
    """Each paragraph has some exceptions, and then indented lines that cite their precedent."""
    exceptions = []
    text = re.sub(r'^#.*\n', '', path.read_text(), flags=re.M)
    for paragraph in filter(None, text.strip().split('\n\n')):
        rules, _, reason = paragraph.partition('\n    ')
        if not re.search(r'\w\.(c|h|cpp|inl|py|lua)\b', reason):
            raise ValueError(f'{path}: "{rules.splitlines()[0]}" cites no source file')
        for rule in rules.splitlines():
            paths, kind, findings = map(str.strip, rule.split('|'))
            exceptions += [Exemption(tuple(paths.split()), kind, finding.strip())
                           for finding in findings.split(',')]
    return exceptions


def judge(ours: Shapes, theirs: Shapes, exceptions: list[Exemption]) -> list[str]:
    """A line for each finding that has no exception, and for each exception that is not needed."""
    findings = compare(ours, theirs)
    paths: dict[tuple[str, str, str], list[str]] = {}
    for finding in findings:
        if not any(exception.covers(finding) for exception in exceptions):
            paths.setdefault((finding.kind, finding.text, finding.theirs), []).append(finding.path)
    lines = [f'{" ".join(where)} | {kind} | {text}' + (f' (unlike {senders})' if senders else '')
             for (kind, text, senders), where in paths.items()]
    for exception in exceptions:
        for path in sorted(ours.senders().intersection(exception.paths)):
            if not any(exception.covers(finding) for finding in findings if finding.path == path):
                lines.append(f'unused exception: {path} | {exception.kind} | {exception.text}')
    return lines
