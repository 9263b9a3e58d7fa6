# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""
Compare what our driver sends on `soft` with the recorded shapes of other drivers, and show that
the comparison can fail. Usage: check.py LINUX_MLX5_DIRECTORY WORKLOAD [TEST...]
"""

import os
import re
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from pathlib import Path

from compare import Exemption, compare, judge, read_exceptions
from doorbells import doorbell_shape
from ifc import Headers
from precedent import EXCEPTIONS, HERE, REFERENCE
from shapes import Shape, Shapes
from traces import padded, read_trace

HEADERS, WORKLOAD = Path(sys.argv[1]), sys.argv[2]
SCRATCH = tempfile.TemporaryDirectory()
# Our driver runs on the cards of cards.txt, and on these too.
MORE_CARDS = ['model=cx5,vf=1 model=cx5,vf=1', 'model=cx7,relaxed_only=1,lag=1 model=cx7']
# Each card runs with the default addresses, and with these.
OTHER_KEYS = {'eth': 'ip=fd00::1,vlan=7,priority=3,dscp=26,host_atomics=0,write_combining=0',
              'ib': 'priority=3,dscp=26,write_combining=0'}
# Files of the driver that name opcodes only to put them in words.
DESCRIBERS = {'command.c', 'decode.c', 'dump.c'}
UNREACHED = {
    'CREATE_UMEM',  # is sent only by the kernel
    'QUERY_ADAPTER',  # is sent only for a conformance report
    'RTS2RTS_QP',  # is sent only on the kernel path
    'SET_L2_TABLE_ENTRY',  # needs a capability that no profile has
}


@cache
def headers() -> Headers:
    return Headers(HEADERS)


def scratch_file(name: str, text: str) -> Path:
    path = Path(SCRATCH.name) / name
    path.write_text(text)
    return path


def shapes_in(trace: Path) -> Shapes:
    shapes = Shapes()
    read_trace(headers(), trace, shapes)
    return shapes


def run_workload(devices: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run([WORKLOAD, *devices], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True, check=False)


@cache
def our_trace() -> Path:
    trace, devices = scratch_file('trace', ''), []
    for line in re.findall(r'^\w.*', (HERE / 'cards.txt').read_text(), re.M) + MORE_CARDS:
        for link, keys in zip(OTHER_KEYS, line.split()):
            name = f'soft,fabric=precedent{os.getpid()},trace={trace},port_type={link},sm_delay=0'
            devices += [f'{name},{keys}', f'{name},{keys},{OTHER_KEYS[link]}']
    result = run_workload(devices)
    assert result.returncode == 0, re.sub(r'^\[ +(RUN|OK) .*\n', '', result.stdout, flags=re.M)
    return trace


def our_commands_have_precedents() -> None:
    findings = judge(shapes_in(our_trace()), Shapes.read(REFERENCE), read_exceptions(EXCEPTIONS))
    assert not findings, '\n'.join(['doc/precedent.md explains these findings:', *findings])


def the_workload_reaches_every_opcode_that_the_driver_names() -> None:
    source = ''.join(path.read_text() for path in (HERE.parents[1] / 'drivers/mlx5').rglob('*.c')
                     if path.name not in DESCRIBERS)
    named = set(re.findall(r'\bPRM_(?:CMD_OP|OPCODE)_(\w+)', source))
    sent = {kind.removeprefix('WQE ').split()[0] for kind in shapes_in(our_trace()).kinds}
    assert len(named) > 40
    assert named - sent == UNREACHED, sorted((named - sent) ^ UNREACHED)


def each_arming_doorbell_is_in_the_record_first() -> None:
    """mlx5_arm_cq() stores the same word in both, and the sequence number takes all its values."""
    lines = [line.split() for line in our_trace().read_text().splitlines()]
    doorbells = [padded(words[-1], 12) for words in lines if words[0] == 'cq_arm']
    assert all(doorbell[:4] == doorbell[8:] for doorbell in doorbells)
    assert {doorbell[0] for doorbell in doorbells} == {0x00, 0x10, 0x20, 0x30}
    assert any(words[0] == 'eq_arm' for words in lines)


def a_wrong_doorbell_is_flagged() -> None:
    def findings(name: str, digits: str) -> set[str]:
        ours = Shapes()
        ours.add(f'DOORBELL {name} eth', 'soft', doorbell_shape(name, bytes.fromhex(digits)))
        return {finding.text for finding in compare(ours, Shapes.read(REFERENCE))}

    assert findings('cq_arm', '10000005 00000007 10000005') == set()
    assert findings('cq_arm', '40000005 00000007 10000005') == {'only reserved@0x1'}
    assert 'lacks cqn' in findings('cq_arm', '10000005 00000000 10000005')
    assert findings('eq_arm', '01000005') == set()
    assert 'lacks eqn' in findings('eq_arm', '00000005')


def the_first_release_is_flagged() -> None:
    """On a card, its atomics and its InfiniBand paths would probably have been refused."""
    findings = judge(Shapes.read(HERE / 'first-release.txt'), Shapes.read(REFERENCE),
                     read_exceptions(EXCEPTIONS))
    for expected in ('kernel soft vfio | RST2INIT_QP rc eth | rae without atomic_mode',
                     'kernel soft vfio | RST2INIT_QP rc ib | rae without atomic_mode',
                     'kernel soft vfio | INIT2RTR_QP rc eth | atomic_mode without rae',
                     'kernel soft vfio | INIT2RTR_QP rc ib | atomic_mode without rae',
                     'kernel soft vfio | INIT2RTR_QP rc ib | hop_limit without grh',
                     'kernel soft vfio | INIT2RTR_QP rc ib | rgid_rip without grh',
                     'soft vfio | INIT2RTR_QP rc ib | tclass without grh',
                     'kernel soft vfio | QUERY_Q_COUNTER eth | only clear',
                     'kernel soft vfio | INIT2RTR_QP ud eth | lacks cqn_snd',
                     'soft | WQE RDMA_READ rc eth | only size=long',
                     'soft vfio | CREATE_MKEY mtt-umem eth | only we send it'):
        assert any(line.startswith(expected) for line in findings), expected


def findings_of(ours: list[str], **theirs: list[str]) -> set[str]:
    shapes = Shapes()
    for sender, texts in {'soft': ours, **theirs}.items():
        for text in texts:
            shapes.add('COMMAND eth', sender, Shape.from_words(text.split()))
    return {finding.text for finding in compare(shapes.only({'soft'}), shapes.only(set(theirs)))}


def what_only_we_send_is_found() -> None:
    assert findings_of(['a']) == {'only we send it'}
    assert findings_of(['a b #n'], linux=['a']) == {'only b', 'only n'}
    assert findings_of(['mode=1,2'], linux=['mode=1'], ucx=['mode=3']) == {'only mode=2'}
    assert findings_of(['a', 'b'], linux=['a'], ucx=['b']) == set()


def what_they_all_set_is_missed() -> None:
    assert findings_of(['a', ''], linux=['a #n'], ucx=['a #n b']) == {'lacks a', 'lacks n'}
    assert findings_of([''], linux=['a #n'], ucx=['#n?']) == set()


def fields_that_we_send_apart_are_found() -> None:
    assert findings_of(['a', 'b'], linux=['a b', '']) == {'a without b', 'b without a'}
    assert findings_of(['#n?'], linux=['a #n?', '']) == {'n without a'}
    assert findings_of(['a'], linux=['a b', 'a', '']) == set()
    # That Linux always sets b does not tie b to a, which only Linux happens to use.
    assert findings_of(['a'], linux=['a b', 'b'], ucx=['']) == set()
    assert findings_of(['a'], linux=['a b', 'b'], ucx=['a b', '']) == {'a without b'}


def a_number_may_be_zero_by_chance() -> None:
    assert findings_of(['#psn', ''], linux=['#psn']) == set()
    assert findings_of([''], linux=['#psn']) == {'lacks psn'}
    assert findings_of([''], linux=['#gid_index']) == set()
    assert findings_of(['#gid_index'], linux=['']) == {'only gid_index'}
    assert findings_of(['#log_page_size'], linux=['a #log_page_size', '']) == set()


def an_exception_must_be_used_and_cited() -> None:
    ours, theirs = Shapes(), Shapes()
    ours.add('COMMAND eth', 'soft', Shape({'a'}))
    theirs.add('COMMAND eth', 'linux', Shape())
    used = Exemption(('soft', 'vfio'), 'COMMAND *', 'only a')
    unused = Exemption(('soft',), 'COMMAND *', 'only b')
    assert judge(ours, theirs, []) == ['soft | COMMAND eth | only a (unlike linux)']
    assert judge(ours, theirs, [used]) == []
    assert judge(ours, theirs, [used, unused]) == ['unused exception: soft | COMMAND * | only b']
    try:
        read_exceptions(scratch_file('exceptions', 'soft | COMMAND * | only a\n    It works.\n'))
    except ValueError:
        return
    raise AssertionError('an exception without a source was accepted')


def a_trace_is_decoded_by_sender() -> None:
    # ALLOC_PD with a reserved bit, with uid 0 and then 1; a refused one; and a signalled SEND.
    trace = scratch_file('marked', '''mark ucx linux
command 1.0 ib 16 080000000000000010 00
command 1.0 ib 16 08000001 00
command 1.0 ib 16 0800000100000000ff 03
mark kernel -
command 1.0 ib 16 0800 00
sq 1.0 ib 32 1 0 0000000a00001202000000080000000080000001ff
''')
    assert list(shapes_in(trace).lines()) == [
        'ALLOC_PD ib', '  linux: #reserved@0x43', '  ucx:',
        'WQE SEND rc ib', '  kernel: completion=2 data=inline size=short #qpn']


def the_text_form_loses_nothing() -> None:
    lines = [line for line in REFERENCE.read_text().splitlines() if line[:1] not in ('', '#')]
    assert list(Shapes.read(REFERENCE).lines()) == lines


def a_repeated_wqe_is_traced_once() -> None:
    """The workload posts each signalled request twice or more, on a few devices of one process."""
    since_last_queue: set[str] = set()
    for line in our_trace().read_text().splitlines():
        what, device, *words = line.split()
        if what == 'command':
            since_last_queue.clear()
        elif what == 'sq':
            # Digits 2 to 5 are the WQE's index.
            wqe = f'{device} {words[-1][:2]} {words[-1][6:]}'
            assert wqe not in since_last_queue, line
            since_last_queue.add(wqe)


def a_bad_trace_file_is_refused() -> None:
    assert 'cannot trace to /dev/null: it is not a regular file' in run_workload(
        ['soft,trace=/dev/null']).stdout
    assert 'No such file or directory' in run_workload([f'soft,trace={SCRATCH.name}/no/x']).stdout


def main() -> int:
    status = 0
    for test in (our_commands_have_precedents,
                 the_workload_reaches_every_opcode_that_the_driver_names,
                 each_arming_doorbell_is_in_the_record_first, a_wrong_doorbell_is_flagged,
                 the_first_release_is_flagged, what_only_we_send_is_found,
                 what_they_all_set_is_missed, fields_that_we_send_apart_are_found,
                 a_number_may_be_zero_by_chance, an_exception_must_be_used_and_cited,
                 a_trace_is_decoded_by_sender, the_text_form_loses_nothing,
                 a_repeated_wqe_is_traced_once, a_bad_trace_file_is_refused):
        if sys.argv[3:] and test.__name__ not in sys.argv[3:]:
            continue
        try:
            test()
            print(f'[       OK ] {test.__name__}')
        except AssertionError:
            print(traceback.format_exc(), f'[  FAILED  ] {test.__name__}', sep='')
            status = 1
    return status


if __name__ == '__main__':
    if not (HEADERS / 'mlx5_ifc.h').exists():
        print('Skipped: no Linux headers were found; see the option kernel_headers')
        print('[  SKIPPED ] precedent')
        sys.exit(77)
    sys.exit(main())
