# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""The shape of a firmware command."""

import re

from ifc import Headers, Member
from shapes import Shape

# Commands whose layout is not named after their opcode.
LAYOUTS = {
    '2ERR_QP': 'qp_2err_in',
    '2RST_QP': 'qp_2rst_in',
    'ACCESS_REG': 'access_register_in',
    'SET_FLOW_TABLE_ENTRY': 'set_fte_in',
    'DELETE_FLOW_TABLE_ENTRY': 'delete_fte_in',
    'CREATE_GENERAL_OBJECT': 'general_obj_in_cmd_hdr',
    'DESTROY_GENERAL_OBJECT': 'general_obj_in_cmd_hdr',
}
# Structures whose name adds nothing to the names of their fields.
UNNAMED = {'qpc', 'primary_address_path', 'ctx', 'cq_context', 'eq_context_entry', 'flow_context',
           'memory_key_mkey_entry', 'nic_vport_context', 'flow_table_context', 'roce_address',
           'register_data', 'umem', 'hdr', 'sw_icm', 'outer_headers', 'dest_format_struct'}
# The kind of the command already has these.
IN_KIND = {'opcode', 'op_mod', 'register_id', 'obj_type', 'access_mode_1_0', 'access_mode_4_2'}
ENUMERATED = re.compile(r'(.*_)?(type|mode|format|state|status|version|action|enable|port_num)'
                        r'|st|cs_re[qs]|cqe_sz|local_port|current_issi|rx_hash_fn|tis_lst_sz')
# Names for the bits of masks, by the prefix of Linux's constants.
MASKS = {'opt_param_mask': 'MLX5_QP_OPTPAR_', 'modify_bitmask': None}
SERVICES = {0x0: 'rc', 0x1: 'uc', 0x2: 'ud', 0x3: 'xrc', 0x5: 'dci', 0x8: 'qp1', 0xc: 'umr',
            0xff: 'raw'}
ACCESS_MODES = {0: 'pa', 1: 'mtt', 2: 'klm', 3: 'ksm', 4: 'sw_icm', 5: 'memic'}
HEADER_BITS = 32  # the opcode, and the user context, which the kernel fills in


class Bits:
    """A big-endian bit string that remembers which of its bits no field has claimed."""

    def __init__(self, data: bytes) -> None:
        self.size = 8 * len(data)
        self.value = self.unclaimed = int.from_bytes(data, 'big')

    def take(self, offset: int, width: int) -> int:
        shift, mask = self.size - offset - width, (1 << width) - 1
        if shift < 0:
            self.unclaimed &= ~(mask >> -shift)
            return self.value << -shift & mask
        self.unclaimed &= ~(mask << shift)
        return self.value >> shift & mask

    def reserved(self) -> set[str]:
        return {f'reserved@{self.size - 1 - bit:#x}' for bit in set_bits(self.unclaimed)}


def set_bits(value: int) -> list[int]:
    return [bit for bit, digit in enumerate(reversed(bin(value))) if digit == '1']


class Command:
    def __init__(self, headers: Headers, data: bytes, size: int) -> None:
        self.headers, self.bits, self.shape, self.size = headers, Bits(data), Shape(), size
        self.found: dict[str, int] = {}  # every field's value
        opcode = self.bits.take(0, HEADER_BITS) >> 16
        self.name = headers.names('MLX5_CMD_OP_').get(opcode, f'{opcode:#x}')
        if self.name == 'GENERAL_START':
            self.name = f'{opcode:#x}'
        layout = LAYOUTS.get(self.name, self.name.lower() + '_in')
        self.walk(layout if headers.has(layout) else 'nop_in', 0, '')
        if self.name == 'CREATE_GENERAL_OBJECT' and self.object_type() == 'SW_ICM':
            self.walk('create_sw_icm_in', 0, '')
        self.shape.numbers |= self.bits.reserved()

    def object_type(self) -> str:
        number = self.found['obj_type']
        return self.headers.names('MLX5_OBJ_TYPE_').get(number, f'{number:#x}')

    def register(self) -> str:
        number = self.found['register_id']
        return self.headers.names('MLX5_REG_').get(number, f'{number:#x}')

    def access_mode(self) -> str:
        mode = self.found['access_mode_4_2'] << 2 | self.found['access_mode_1_0']
        return ACCESS_MODES.get(mode, str(mode))

    def variant(self) -> list[str]:
        """What makes this another command than others of its opcode, the service type aside."""
        op_mod = self.found.get('op_mod', 0)
        if 'register_id' in self.found:
            return [self.register(), 'read' if op_mod else 'write']
        words = [f'op_mod={op_mod:#x}'] if op_mod else []
        if 'obj_type' in self.found:
            words.append(self.object_type())
        if self.name == 'CREATE_MKEY':
            words.append(self.access_mode() + ('-umem' if self.found['mkey_umem_valid'] else ''))
        return words

    def nested_layout(self, member: Member) -> str | None:
        if member.name == 'register_data':
            layout = self.register().lower() + '_reg'
            return layout if self.headers.has(layout) else None
        if member.name == 'klm_pas_mtt' and self.access_mode() == 'mtt':
            return 'mtt'
        # Drivers send back the capabilities that they have read. Addresses are taken whole.
        if member.layout in ('hca_cap_union', 'cmd_pas', 'ipv6_layout_ipv4_layout_auto'):
            return None
        return member.layout

    def walk(self, layout: str, start: int, prefix: str) -> None:
        for member in self.headers.members(layout):
            offset, nested = start + member.offset, self.nested_layout(member)
            if offset < HEADER_BITS and nested is None:
                continue
            if nested is None:
                width = max(self.bits.size - offset, 2) if member.is_list else member.width
                value = self.bits.take(offset, width)
                # A page may lie at bus address 0, so the command's size shows whether it has any.
                if member.name == 'pas':
                    value = 8 * self.size > offset
                self.note(prefix, member.name, width, value)
                continue
            inner = prefix if member.name in UNNAMED else f'{prefix}{member.name}.'
            self.walk(nested, offset, inner)
            # The first element stands for a list.
            if member.is_list and member.name != 'register_data':
                self.bits.take(offset, max(self.bits.size - offset, 0))

    def note(self, prefix: str, name: str, width: int, value: int) -> None:
        self.found[prefix + name] = value
        if value == 0 or name in IN_KIND:
            return
        if name in MASKS:
            known = self.headers.names(MASKS[name]) if MASKS[name] else {}
            self.shape.flags |= {f'{name}.{known.get(1 << bit, bit)}' for bit in set_bits(value)}
        elif name == 'event_bitmask':
            for bit in set_bits(value):
                # It is four words of 64 bits, and the first has the lowest events.
                self.shape.add_value(name, f'{(3 - bit // 64) * 64 + bit % 64:#x}')
        elif width == 1:
            self.shape.flags.add(prefix + name)
        elif ENUMERATED.fullmatch(name) or (name, width) == ('mtu', 3):
            self.shape.add_value(prefix + name, value)
        else:
            # The halves of a wide field, such as rmac_47_32 and rmac_31_0, count as one.
            self.shape.numbers.add(prefix + re.sub(r'_\d+_\d+$', '', name))
