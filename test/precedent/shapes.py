# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Shapes, and their text form, which doc/precedent.md describes."""

import re
import textwrap
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

# Zero is as good a position in a table or a page as any, even if no recording happens to have it.
POSITION = re.compile(r'(?!user_index).*_(index|offset)')


@dataclass
class Shape:
    """What is nonzero in a command or WQE, or in several that have the same flags."""
    # One-bit fields, mask bits and enumerated fields. None of these is zero by chance.
    flags: set[str] = field(default_factory=set)
    # The values of the enumerated fields, as NAME=VALUE.
    values: set[str] = field(default_factory=set)
    # Wider fields, such as a PSN or an offset, that were nonzero at least once.
    numbers: set[str] = field(default_factory=set)
    # Those of the numbers that were also seen to be zero.
    optional: set[str] = field(default_factory=set)

    def add_value(self, name: str, value: object) -> None:
        self.flags.add(name)
        self.values.add(f'{name}={value}')

    def fields(self) -> set[str]:
        return self.flags | self.numbers

    def constant_numbers(self) -> set[str]:
        return self.numbers - self.optional

    def words(self) -> set[str]:
        values = defaultdict(list)
        for name, value in sorted(text.split('=') for text in self.values):
            values[name].append(value)
        return ({f'{name}={",".join(values[name])}' if name in values else name
                 for name in self.flags} |
                {f'#{name}' + '?' * (name in self.optional) for name in self.numbers})

    @classmethod
    def from_words(cls, words: list[str]) -> 'Shape':
        shape = cls()
        for word in words:
            name, _, values = word.partition('=')
            (shape.numbers if name[0] == '#' else shape.flags).add(name.strip('#?'))
            if name[-1] == '?':
                shape.optional.add(name.strip('#?'))
            shape.values |= {f'{name}={value}' for value in values.split(',') if value}
        return shape


class Shapes:
    """The shapes of each kind of command or WQE, such as "INIT2RTR_QP rc ib", by sender."""

    def __init__(self) -> None:
        self.kinds: dict[str, dict[str, dict[frozenset[str], Shape]]] = {}

    def add(self, kind: str, sender: str, shape: Shape) -> None:
        known = self.kinds.setdefault(kind, {}).setdefault(sender, {})
        merged = known.setdefault(frozenset(shape.flags), deepcopy(shape))
        merged.values |= shape.values
        merged.optional |= shape.optional | (merged.numbers ^ shape.numbers)
        merged.numbers |= shape.numbers
        merged.optional |= set(filter(POSITION.fullmatch, shape.numbers))

    def of(self, kind: str) -> dict[str, list[Shape]]:
        return {sender: list(shapes.values())
                for sender, shapes in self.kinds.get(kind, {}).items()}

    def senders(self) -> set[str]:
        return {sender for senders in self.kinds.values() for sender in senders}

    def only(self, wanted: set[str]) -> 'Shapes':
        result = Shapes()
        for kind, senders in self.kinds.items():
            if wanted & senders.keys():
                result.kinds[kind] = {sender: senders[sender] for sender in wanted & senders.keys()}
        return result

    def lines(self) -> Iterator[str]:
        def wrapped(start: str, words: set[str]) -> list[str]:
            text = ' '.join([start, *sorted(words, key=lambda word: (word[0] == '#', word))])
            return textwrap.wrap(text, 100, subsequent_indent=' ' * 8, break_long_words=False)

        for kind in sorted(self.kinds):
            yield kind
            for sender, shapes in sorted(self.of(kind).items()):
                words = [shape.words() for shape in shapes]
                common = set.intersection(*words)
                yield from wrapped(f'  {sender}:', common)
                for rest in sorted(sorted(each - common) for each in words if len(words) > 1):
                    yield from wrapped('    +', set(rest))

    @classmethod
    def read(cls, path: Path) -> 'Shapes':
        shapes = cls()
        text = re.sub(r'^#.*\n', '', path.read_text(), flags=re.M).replace('\n' + ' ' * 8, ' ')
        for block in re.split(r'\n(?=\S)', text.strip()):
            kind, *entries = re.split(r'\n  (?=\S)', block)
            for entry in entries:
                first, *variations = entry.split('\n    +')
                sender, *common = first.split()
                for variation in variations or ['']:
                    shape = Shape.from_words(common + variation.split())
                    shapes.add(kind, sender.rstrip(':'), shape)
        return shapes
