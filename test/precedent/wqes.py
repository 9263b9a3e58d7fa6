# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""The shape of a WQE. The fields are those of the segments in rdma-core's mlx5dv.h."""

from commands import Bits
from ifc import Headers
from shapes import Shape

DS = 128  # the bits of a data segment, the unit of a WQE's size
INVALID_LKEY = 0x100
# A field is its name, offset and width. Names that end in "=" are enumerated.
Segment = tuple[tuple[str, int, int], ...]
CONTROL: Segment = (('opmod=', 0, 8), ('wqe_index', 8, 16), ('qpn', 32, 24), ('signature', 64, 8),
                    ('fence=', 88, 3), ('completion=', 92, 2), ('solicited', 94, 1),
                    ('imm', 96, 32))
REMOTE: Segment = (('raddr', 0, 64), ('rkey', 64, 32))
ATOMIC: Segment = (('swap_add', 0, 64), ('compare', 64, 64))
ADDRESS: Segment = (('av.qkey', 0, 32), ('av.extended', 64, 1), ('av.dqp', 72, 24),
                    ('av.stat_rate', 96, 4), ('av.sl', 100, 4), ('av.fl', 104, 1),
                    ('av.mlid', 105, 7), ('av.rlid', 112, 16), ('av.rmac', 160, 48),
                    ('av.tclass', 208, 8), ('av.hop_limit', 216, 8), ('av.grh', 225, 1),
                    ('av.gid_index', 228, 8), ('av.flow_label', 236, 20), ('av.rgid', 256, 128))
ETHERNET: Segment = (('eth.swp_offsets', 0, 32), ('eth.cs_flags=', 32, 8),
                     ('eth.swp_flags=', 40, 8), ('eth.mss', 48, 16), ('eth.metadata', 64, 32),
                     ('eth.insert_vlan', 96, 1))
SRQ_LINK: Segment = (('next_wqe_index', 16, 16), ('signature', 32, 8))
# Linux's MLX5_MAX_SGE_RD keeps a read within this size, though other WQEs may be longer.
LONG_WQE = 512


class Wqe:
    def __init__(self, headers: Headers, queue: str, service: str, data: bytes) -> None:
        self.bits, self.shape, self.at = Bits(data), Shape(), 0
        if queue == 'sq':
            opcode = self.bits.take(24, 8)
            self.name = headers.names('MLX5_OPCODE_').get(opcode, f'{opcode:#x}')
            self.read_send(service)
        else:
            self.name = 'SRQ_RECV' if queue == 'srq' else 'RECV'
            if queue == 'srq':
                self.segment(SRQ_LINK, DS)
            self.data_segments(may_be_inline=False)
        # What follows the headers is payload, or is left over from an earlier WQE.
        self.bits.take(self.at, max(self.bits.size - self.at, 0))
        self.shape.numbers |= self.bits.reserved()

    def segment(self, fields: Segment, size: int) -> None:
        for name, offset, width in fields:
            value = self.bits.take(self.at + offset, width)
            if value != 0 and name.endswith('='):
                self.shape.add_value(name[:-1], value)
            elif value != 0:
                (self.shape.flags if width == 1 else self.shape.numbers).add(name)
        self.at += size

    def read_send(self, service: str) -> None:
        self.bits.take(58, 6)  # the size, which the trace gives too
        self.segment(CONTROL, DS)
        if self.name not in ('SEND', 'SEND_IMM', 'LSO', 'RDMA_WRITE', 'RDMA_WRITE_IMM',
                             'RDMA_READ', 'ATOMIC_CS', 'ATOMIC_FA'):
            return
        if service == 'raw':
            self.ethernet_segment()
        elif service == 'ud':
            self.segment(ADDRESS, 3 * DS)
        elif self.name.startswith(('RDMA', 'ATOMIC')):
            self.segment(REMOTE, DS)
        if self.name.startswith('ATOMIC'):
            self.segment(ATOMIC, DS)
        self.shape.add_value('size', 'long' if self.bits.size > 8 * LONG_WQE else 'short')
        self.data_segments(may_be_inline=True)

    def ethernet_segment(self) -> None:
        inline = 8 * self.bits.take(self.at + 102, 10)
        self.shape.add_value('eth.header', 'inline' if inline else 'none')
        self.bits.take(self.at + 112, max(inline, 16))
        self.segment(ETHERNET, -(-(112 + inline) // DS) * DS)

    def data_segments(self, may_be_inline: bool) -> None:
        at = self.at
        if at >= self.bits.size:
            self.shape.add_value('data', 'none')
        while at < self.bits.size:
            top_bit, length = self.bits.take(at, 1), self.bits.take(at + 1, 31)
            if top_bit and may_be_inline:
                self.shape.add_value('data', 'inline' if length else 'empty_inline')
                at += -(-(32 + 8 * length) // DS) * DS
            elif self.bits.take(at + 32, 32) == INVALID_LKEY:
                self.shape.add_value('data', 'end_of_list' if at > self.at else 'empty_list')
                return
            else:
                self.shape.add_value('data', 'pointer' if length else 'zero_count')
                if top_bit:
                    self.shape.flags.add('start_padding')
                at += DS
