# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""The layouts and constants of Linux's mlx5 headers, read at run time."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Iterator

# Fields that Linux's mlx5_ifc.h calls reserved, in rows of name, offset, width and source.
CITED = (Path(__file__).parent.parent / 'layout/cited.txt', Path(__file__).parent / 'fields.txt')
MEMBER = re.compile(r'(?:u8|(?:struct|union) mlx5_ifc_(\w+?)(?:_bits)?) (\w+)((?:\[\w*\])*)')
INLINE_UNION = re.compile(r'(?:union|struct) \{([^{}]*)\} ?\w*;')


@dataclass(frozen=True)
class Member:
    """Offsets and widths are in bits, and bit 0 is the highest of the first byte."""
    name: str
    offset: int
    width: int
    layout: str | None = None  # of a nested structure, or of the elements of an array of them
    is_list: bool = False  # an array that runs to the end of the command; width is one element's


class Headers:
    def __init__(self, directory: Path) -> None:
        files = ('mlx5_ifc_fpga.h', 'mlx5_ifc.h', 'device.h', 'driver.h', 'qp.h')
        text = ''.join((directory / name).read_text() for name in files)
        self.text = re.sub(r'/\*.*?\*/', '', text, flags=re.S)
        self.bodies = {match[2]: (match[1] == 'union', match[3]) for match in re.finditer(
            r'^(struct|union) mlx5_ifc_(\w+?)(?:_bits)? \{(.*?)^\}', self.text, re.S | re.M)}
        self.cited = [line.split() for path in CITED for line in path.read_text().splitlines()
                      if re.match(r'\w+\.\w+ ', line)]

    @cache
    def names(self, prefix: str) -> dict[int, str]:
        """The enumerators with a prefix, by value. Of two with one value, the first counts."""
        found: dict[int, str] = {}
        pattern = rf'\b{prefix}(\w+)\s*=\s*(0x[0-9a-fA-F]+|\d+)(?:\s*<<\s*(\d+))?\s*[,}}]'
        for name, value, shift in re.findall(pattern, self.text):
            found.setdefault(int(value, 0) << int(shift or 0), name)
        return found

    def has(self, layout: str) -> bool:
        return layout in self.bodies

    def size(self, layout: str) -> int:
        return max((member.offset + member.width for member in self.declared(layout)
                    if not member.is_list), default=0)

    @cache
    def declared(self, layout: str) -> tuple[Member, ...]:
        is_union, body = self.bodies[layout]
        body = ' '.join(body.split())
        body = re.sub(r'DECLARE_FLEX_ARRAY\(([\w ]+), (\w+)\)', r'\1 \2[]', body)
        while INLINE_UNION.search(body):
            body = INLINE_UNION.sub(self.first_alternative, body)
        members, offset = [], 0
        for declaration in filter(None, map(str.strip, body.split(';'))):
            match = MEMBER.fullmatch(declaration)
            assert match, f'cannot read "{declaration}" in mlx5_ifc_{layout}_bits'
            width = self.size(match[1]) if match[1] else 1
            counts = re.findall(r'\[(\w*)\]', match[3])
            is_list = bool(counts) and counts[0] in ('', '0')
            for count in counts[is_list:]:
                width *= int(count, 0)
            members.append(Member(match[2], offset, width, match[1], is_list))
            offset += 0 if is_union or is_list else width
        return tuple(members)

    @staticmethod
    def first_alternative(match: re.Match[str]) -> str:
        """Flatten an inline structure, and keep the first member of an inline union."""
        if match[0].startswith('struct'):
            return match[1].strip().replace(';', '|').rstrip('|') + ';'
        return match[1].split(';')[0].replace('|', ';') + ';'

    @cache
    def members(self, layout: str) -> tuple[Member, ...]:
        """The named members: of a union only the first, and of a structure the cited ones too."""
        def cited() -> Iterator[Member]:
            for name, offset, width, *_ in self.cited:
                if name.startswith(layout + '.'):
                    yield Member(name.split('.')[1], int(offset, 0), int(width, 0))

        named = [member for member in self.declared(layout)
                 if not member.name.startswith('reserved')]
        if self.bodies[layout][0]:
            return tuple(named[:1])
        taken = {member.offset for member in named}
        return (*named, *(member for member in cited() if member.offset not in taken))
