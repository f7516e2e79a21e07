#!/usr/bin/env bats
# The receive path through drivers that are modules on a distribution's kernel.

load ../lab

# add_upper_addresses DEVICE N: gives link N's addresses to DEVICE in both namespaces.
add_upper_addresses() {
	add_addresses "$TX" "$1" "$2" 1
	add_addresses "$RX" "$1" "$2" 2
}

# add_bond NS PORT PORT: bond1, which sends on its ports in turn.
add_bond() {
	ip -n "$1" -batch - <<-END
		link add bond1 type bond mode balance-rr
		link set $2 down
		link set $3 down
		link set $2 master bond1
		link set $3 master bond1
	END
}

# assert_interfaces NAMES: these are the roots, but for the odd sample whose owner cannot be told.
assert_interfaces() {
	assert "$(grep -v '^\[unknown\]' "$OUT" | roots -)" = "$1"
}

# bats test_tags=kernel,slow
@test "a module that is loaded in mid-capture has names" {
	modprobe -r veth
	add_namespace TX
	add_namespace RX
	start_traffic
	refute_grep '^veth ' /proc/modules

	add_veth "$RX" eth4 1
	use_napi "$RX" eth4 1
	expect_share 99 ';veth_poll;' "^eth4@$RX;.*;napi_complete_done;"
	stop_trace
	assert "$(without_thunks | samples ';__napi_poll;\[kernel]' -)" -eq 0
}

@test "a VLAN stands for its lower device" {
	add_network
	ip -n "$RX" link add vlan7 link eth4 type vlan id 7
	ip -n "$TX" link add vlan7 link peer1 type vlan id 7
	add_upper_addresses vlan7 7
	start_sink "$RX" 1

	ADDRESS=10.0.7.2 start_traffic --iface vlan7
	expect_samples 20 ';ip_'
	expect_few_unknown
	stop_trace
	assert_grep 'vlan7.*eth4' "$ERR"
	assert_interfaces eth4
}

@test "a bond stands for all its ports" {
	add_network
	add_veth "$RX" eth5 2
	add_bond "$RX" eth4 eth5
	add_bond "$TX" peer1 peer2
	add_upper_addresses bond1 7

	ADDRESS=10.0.7.2 start_traffic --iface bond1
	expect_samples 10 '^eth4;.*;ip_'
	expect_samples 10 '^eth5;.*;ip_'
	expect_few_unknown
	stop_trace
	assert_grep 'bond1.*eth4' "$ERR"
	assert_grep 'bond1.*eth5' "$ERR"
	assert_interfaces 'eth4 eth5'
}
