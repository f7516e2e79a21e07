#!/usr/bin/env bats
# IPsec, WireGuard and Open vSwitch cost what perf says. Network 7 is inside each of them.

load ../lab
load ../../lib/causes
load ../../lib/hops

setup() {
	add_network
	silence "$RX" eth4 1
}

# add_ipsec MODE SOURCE DESTINATION: ESP over link 1, for what goes between those addresses.
add_ipsec() {
	local ends=(src 10.0.1.1 dst 10.0.1.2 proto esp spi 7 mode "$1") ns
	for ns in "$TX" "$RX"; do
		ip -n "$ns" xfrm state add "${ends[@]}" \
			enc 'ecb(cipher_null)' '' auth 'hmac(sha256)' "0x$(printf %064d 7)"
	done
	ip -n "$TX" xfrm policy add src "$2" dst "$3" dir out tmpl "${ends[@]}"
	ip -n "$RX" xfrm policy add src "$2" dst "$3" dir in tmpl "${ends[@]}"
}

# add_wireguard NS HOST KEY PEER-KEY
add_wireguard() {
	ip -n "$1" link add wg0 type wireguard
	inside "$1" wg setconf wg0 /dev/stdin <<-END
		[Interface]
		PrivateKey = $3
		ListenPort = 51820
		[Peer]
		PublicKey = $(wg pubkey <<<"$4")
		AllowedIPs = 10.0.7.0/24
		Endpoint = 10.0.1.$((3 - $2)):51820
	END
	add_addresses "$1" wg0 7 "$2"
}

# bats test_tags=kernel
@test "IPsec in transport mode is its interface's work, also after it is reinjected" {
	add_ipsec transport 10.0.1.1 10.0.1.2
	idle_rules 30 | add_rules "$RX" input
	BESIDE_PERF=1 start_traffic --iface eth4 --by context
	expect_like_perf '^eth4;' "$POLLS|^xfrm_trans_reinject"
	expect_share 95 '^eth4;\[context:deferred];xfrm_trans_reinject' ';xfrm_trans_reinject'
	outlast_unknown 5 ';xfrm_trans_reinject'
	stop_trace
}

# bats test_tags=slow
@test "IPsec in tunnel mode is its interface's work, inside the tunnel too" {
	ip -n "$TX" address add 10.0.7.1/32 dev lo
	ip -n "$RX" address add 10.0.7.2/32 dev lo
	ip -n "$TX" route add 10.0.7.2 via 10.0.1.2 src 10.0.7.1
	ip -n "$RX" route add 10.0.7.1 via 10.0.1.1
	add_ipsec tunnel 10.0.7.1 10.0.7.2
	# Without GRO, gro_cells_receive() hands the inner packet to the backlog instead.
	use_napi "$RX" eth4 1
	idle_rules 30 | add_rules "$RX" input
	BESIDE_PERF=1 ADDRESS=10.0.7.2 start_traffic --iface eth4
	expect_like_perf '^eth4;' "$POLLS"
	expect_share 95 '^eth4;' ';gro_cell_poll;'
	outlast_unknown 5 ';gro_cell_poll;'
	stop_trace
}

# bats test_tags=kernel,slow
@test "WireGuard's decryption is its device's work, in the stage crypto" {
	local keys=("$(wg genkey)" "$(wg genkey)")
	add_wireguard "$TX" 1 "${keys[0]}" "${keys[1]}"
	add_wireguard "$RX" 2 "${keys[1]}" "${keys[0]}"
	inside "$TX" busybox ping -c 1 -W 30 10.0.7.2
	BESIDE_PERF=1 start_trace --iface wg0 -F "$HZ" --by context,stage
	use_load send_round "$TX" 0 10.0.7.2 --size 1300 --rate 2000
	# Newer kernels poll it in a thread, all of whose time is the device's.
	expect_like_perf '^wg0;' '^wg_packet_decrypt_worker|^napi_threaded_poll|;wg_packet_rx_poll'
	expect_share 99 '^wg0;\[context:deferred];\[stage:(crypto|nettrace)];wg_packet_decrypt_worker;' \
		';chacha20poly1305_'
	stop_trace
}

# bats test_tags=kernel,slow
@test "Switch: with --follow, a port has the work of Open vSwitch and of its internal port" {
	local dpctl=$LAB_KERNEL/../openvswitch-switch/usr/bin/ovs-dpctl
	needs_x86 "the lab's Open vSwitch"
	modprobe openvswitch
	inside "$RX" "$dpctl" add-dp dp eth4
	inside "$RX" "$dpctl" add-flow dp 'in_port(1),eth(),eth_type(0x0800),ipv4()' 0
	add_addresses "$RX" dp 7 2
	ip -n "$TX" address add 10.0.7.1/24 dev peer1
	ip -n "$TX" neighbour add 10.0.7.2 dev peer1 lladdr "$(net_read "$RX" dp/address)"
	idle_rules 30 | add_rules "$RX" input
	BESIDE_PERF=1 ADDRESS=10.0.7.2 start_traffic --iface eth4 --follow --by via
	expect_like_perf '^eth4;' "$POLLS"
	expect_share 95 '^eth4;\[via:dp];' ';ip_local_deliver'
	expect_samples 20 '^eth4;\[via:eth4];.*;ovs_dp_process_packet'
	stop_trace
}
