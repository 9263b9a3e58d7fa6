# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# For guests in which Linux's mlx5 drivers take several cards, a few at a time. A card is named by
# the number that add_card gave it. Source this after checks.sh.

peer_address=192.0.2.1
own_address=192.0.2.2
peer_namespace=/run/netns/peer

pci_address() {
	printf '0000:%02x:00.0' "$1"
}

rdma_device() {
	ls "/sys/bus/pci/devices/$(pci_address "$1")/infiniband"
}

# This prints nothing for an InfiniBand card, or for one in the peer's network namespace.
netdev_of() {
	ls "/sys/bus/pci/devices/$(pci_address "$1")/net" 2>/dev/null || true
}

# Run a command until it succeeds, for two minutes at most.
eventually() {
	local end=$((SECONDS + 120))
	until "$@"; do
		[ $SECONDS -lt $end ] || return 1
		sleep 0.2
	done
}

as_peer() {
	nsenter --net=$peer_namespace "$@"
}

# The drivers take no card until attach_card names it.
load_mlx5_drivers() {
	echo 0 >/sys/bus/pci/drivers_autoprobe
	modprobe -a mlx5_core mlx5_ib rdma_ucm
	ip netns add peer
	as_peer ip link set lo up
	dmesg --clear
}

port_is_active() {
	grep -qs ACTIVE "/sys/bus/pci/devices/$(pci_address "$1")"/infiniband/*/ports/1/state
}

# CARD: print the index of the port's IPv4 GID, or fail.
ipv4_gid_index() {
	grep -ls '^0000:0000:0000:0000:0000:ffff:' "/sys/class/infiniband/$(rdma_device "$1")"/ports/1/gids/* |
		sed 's|.*/||' | grep -m 1 .
}

# CARD [peer]: an Ethernet card gets an address. The peer's netdev moves to a network namespace of
# its own, or else Linux would route between the two addresses without the cards.
attach_card() {
	local netdev address=$own_address place=()
	pci_address "$1" >/sys/bus/pci/drivers/mlx5_core/bind
	netdev=$(netdev_of "$1")
	if [ -n "$netdev" ]; then
		if [ "${2:-}" = peer ]; then
			ip link set "$netdev" netns peer
			address=$peer_address place=(as_peer)
		fi
		"${place[@]}" ip address add $address/24 dev "$netdev"
		"${place[@]}" ip link set "$netdev" up
		as_peer ip neighbour flush all
		eventually "${place[@]}" sh -c "ip -o link show $netdev | grep -q 'state UP'"
		eventually ipv4_gid_index "$1" >/dev/null
	fi
	eventually port_is_active "$1"
}

detach_card() {
	pci_address "$1" >/sys/bus/pci/drivers/mlx5_core/unbind
}

# Fail if the kernel has warned of anything since the last call.
no_new_warnings() {
	if dmesg --read-clear --level=emerg,alert,crit,err,warn | grep .; then return 1; fi
}

# PORT [as_peer]
is_listening() {
	"${@:2}" ss -Htln | grep -q ":$1 "
}
