# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""The shape of a CQ's or EQ's doorbell, by rdma-core's mlx5_arm_cq() and eq_update_ci()."""

from commands import Bits
from shapes import Shape

# A field is its name, offset and width. Names that end in "=" are enumerated, and keep the value 0.
EQ = (('eqn', 0, 8), ('consumer_index', 8, 24))
# The trace puts the arming word of the CQ's doorbell record after the doorbell's two words.
CQ = (('sequence=', 2, 2), ('solicited', 7, 1), ('consumer_index', 8, 24), ('cqn', 40, 24),
      ('record.sequence=', 66, 2), ('record.solicited', 71, 1), ('record.consumer_index', 72, 24))
DOORBELLS = {'cq_arm': CQ, 'eq_arm': EQ, 'eq_update': EQ}


def doorbell_shape(name: str, data: bytes) -> Shape:
    bits, shape = Bits(data), Shape()
    for field, offset, width in DOORBELLS[name]:
        value = bits.take(offset, width)
        if field.endswith('='):
            shape.add_value(field[:-1], value)
        elif value != 0:
            (shape.flags if width == 1 else shape.numbers).add(field)
    shape.numbers |= bits.reserved()
    return shape
