# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

"""Does a report tell all about the lab's card? Usage: judge_report.py FILE KERNEL_DRIVER"""

import json
import re
import sys
from pathlib import Path

text = Path(sys.argv[1]).read_text()
report = json.loads(text)
device = report['devices'][0]
identity = device['identity']
print(report['versions'], identity, device['refused_commands'])
assert report['complete'] and report['versions']['rdma-core']
assert (identity['pci_id'], identity['function']) == ('15b3:1017', 'PF')
assert identity['kernel_driver'] == sys.argv[2]
assert 'ConnectX-5' in identity['model'] and identity['board_id']
assert device['firmware'].startswith('16.') and device['link_mbps'] == 100000
assert device['capability_pages']['roce']['fields']['roce_version']
assert device['kernel_refusals_visible'] == (sys.argv[2] == 'mlx5_core')
if device['kernel_refusals_visible']:
    # The tests of on-chip memory ask until there is none, and Linux makes that command for us.
    assert any((refusal['seen_by'], refusal['command']) == ('kernel', 'ALLOC_MEMIC')
               for refusal in device['refused_commands'])
assert not re.search(r'192\.0\.2|02:00:00|01:00\.0', text)
