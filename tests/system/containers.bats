#!/usr/bin/env bats
# --by container. One uplink carries IPv4 for one pod and IPv6 for another, so the protocol's
# functions tell whose a sample truly is.

load ../lib/common
load ../lib/causes
load ../lib/hops

BOTH=10.0.11.2,fd00:12::2
ON_UPLINK='^eth4;\[via:eth4]'

setup() {
	add_network
	inside "$RX" sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
	ip -n "$TX" route add default via 10.0.1.2
	ip -n "$TX" route add default via fd00:1::2
	add_routed_pod WEB 11
	add_routed_pod DB 12
	name_pod "$WEB" web-1
	name_pod "$DB" db-1
	start_sink "$WEB" 1
	start_sink "$DB" 1
}

# walk_rules HOOK: the node's packets of both protocols walk a long chain there.
walk_rules() {
	idle_rules 150 | add_rules "$RX" "$1"
	inside "$RX" nft list table ip test | sed 's/^table ip /table ip6 /' | inside "$RX" nft -f -
}

# expect_charged NAME4 NAME6: each has its protocol's rules on the uplink, and none of the other's.
expect_charged() {
	expect_share 95 ";\\[container:$1];" "$ON_UPLINK.*;nft_do_chain_ipv4"
	expect_share 95 ";\\[container:$2];" "$ON_UPLINK.*;nft_do_chain_ipv6"
	expect_rare 1 ";\\[container:$2];" "$IPV4"
	expect_rare 1 ";\\[container:$1];" "$IPV6"
}

# bats test_tags=long
@test "pods are charged with the node's rules, in batches and when they end on another CPU" {
	walk_rules forward
	use_napi "$RX" eth4 1
	net_write "$RX" eth4/gro_flush_timeout 2000000
	net_write "$RX" eth4/napi_defer_hard_irqs 100
	use_rps "$WEB" eth0 1
	BESIDE_PERF=1 start_trace -F "$HZ" --iface eth4 --by via,container
	# Any faster, and the veth's ring overflows between two polls.
	use_load send_round "$TX" 0 "$BOTH" --rate 100000
	expect_samples 200 ';netif_receive_skb_list_internal;.*;nft_do_chain'
	expect_charged web-1 db-1
	SAMPLES=200 expect_share 99 ';\[container:db-1];' "^eth4;\\[via:eth0@$DB];.*$IPV6"
	expect_like_perf '^eth4;.*;nft_do_chain' ';nft_do_chain'
	stop_trace
}

# bats test_tags=long
@test "what ends on the host is the host's, and each sample is counted once" {
	walk_rules prerouting
	start_sink "$RX" 1
	BESIDE_PERF=1 ADDRESS=10.0.1.2,fd00:12::2 start_traffic --iface eth4 --by via,container
	expect_charged host db-1
	expect_like_perf '^eth4;.*;nft_do_chain' ';nft_do_chain'
	stop_trace
}

send_and_wait() {
	send_packets "$TX" 0 "$BOTH" 25000
	wait_until eval "tc -n $RX -s qdisc show dev pod11 | grep -q 'backlog 0b'"
}

# bats test_tags=long
@test "a packet that waits in a queue is its pod's once it arrives, and nobody's if it never does" {
	walk_rules forward
	tc -n "$RX" -batch - <<-END
		qdisc add dev pod11 root tbf rate 20mbit burst 10k limit 10m
		qdisc add dev pod12 root tbf rate 8bit burst 2k limit 10m
	END
	BESIDE_PERF=1 start_trace --iface eth4 --by via,container -F "$HZ"
	use_load send_and_wait
	expect_share 70 ';\[container:web-1];' "$ON_UPLINK.*;nft_do_chain_ipv4"
	stop_trace
	assert "$(samples ";\\[container:(host|db-1)];.*;nft_do_chain_ipv4")" -eq 0
	# Those of the packets that never arrive are held until the end.
	assert_share 99 ';\[container:\?];' "$ON_UPLINK.*;nft_do_chain_ipv6"
	# Under this load, how two samplers divide a poll differs by more than chance. Their sums agree.
	assert_like_perf '^eth4;.*;process_backlog' ';process_backlog'
}

# bats test_tags=long
@test "a pod behind a macvlan has its own work, and the host none of it" {
	walk_rules input
	start_sink "$RX" 1
	ip -n "$RX" link add mac0 link eth4 netns "$WEB" type macvlan mode bridge
	add_addresses "$WEB" mac0 1 3
	idle_rules 150 | add_rules "$WEB" input
	ADDRESS=10.0.1.3,fd00:1::2 start_traffic --iface eth4 --by via,container
	expect_charged web-1 host
	stop_trace
}

# bats test_tags=kernel
@test "a drop is its pod's, its sender's or the host's" {
	local pod
	for pod in "$WEB" "$RX"; do
		inside "$pod" nft "add table inet test
			add chain inet test in { type filter hook input priority 0; }
			add rule inet test in udp dport $PORT drop"
	done
	start_trace -m drops --by container
	send_packets "$TX" 0 10.0.11.2,10.0.1.2,10.0.11.2 3000
	send_packets "$DB" 0 10.0.12.1 700
	stop_trace
	assert "$(samples "^eth0@$WEB;\\[container:web-1];.*$(dropped_for NETFILTER_DROP)")" -eq 2000
	assert "$(samples "^eth4;\\[container:host];.*$(dropped_for NETFILTER_DROP)")" -eq 1000
	assert "$(samples "^pod12;\\[container:db-1];.*$(dropped_for NETFILTER_DROP)")" -eq 700
}

@test "with no --iface, a pod has what it sends, and its sockets' calls" {
	walk_rules forward
	start_sink "$TX" 1
	start_trace --path all --by container -F "$HZ"
	use_load send_round "$WEB" 0 10.0.1.1
	expect_share 95 '^pod11;\[container:web-1];' '^(pod11|eth4);.*;nft_do_chain_ipv4'
	SAMPLES=200 expect_share 95 ';\[container:web-1];' ';udp_sendmsg'
	use_load send_round "$TX" 0 fd00:12::2
	expect_share 95 '^eth4;\[container:db-1];' '^(pod11|eth4);.*;nft_do_chain_ipv6'
	SAMPLES=200 expect_share 95 ";\\[container:$TX];" ';udpv6_sendmsg'
	expect_samples 20 ';\[container:db-1];.*recvm'
	stop_trace
}

@test "names stay text, tell twins apart, and do not outlive their pods" {
	local name pod inode
	add_routed_pod TWIN 13
	name_pod "$TWIN" web-1
	add_routed_pod ODD 14
	name_pod "$ODD" $'a;b\e[31m'
	add_routed_pod FAKE 15
	name_pod "$FAKE" host
	start_trace --iface eth4 --by container -m drops
	send_packets "$TX" 0 10.0.13.2,10.0.14.2,10.0.15.2 300
	for name in first second; do
		add_routed_pod BRIEF 16
		name_pod "$BRIEF" "$name"
		pod=$!
		send_packets "$TX" 0 10.0.16.2 100
		# It must outlast a drain, to be named.
		peek
		stop "$pod"
		ip netns delete "$BRIEF"
		wait_until eval "! ip -n $RX link show pod16 &>/dev/null"
	done
	stop_trace
	inode=$(stat -c %i "/run/netns/$TWIN")
	for name in "web-1@$inode" 'a.b\?\[31m' 'host@[0-9]+' first second; do
		assert "$(samples "^eth4;\\[container:$name];.*$(dropped_for NO_SOCKET)")" -eq 100
	done
}

@test "with no option, the report and its recording name the container at a veth's other end" {
	start_trace --iface pod11 --iface pod12 -F "$HZ" -o "$RECORDING"
	send_round "$WEB" 0 10.0.11.1
	send_round "$DB" 0 10.0.12.1
	stop_trace
	"$NETTRACE" report --full --format text "$RECORDING" >"$REPORT"
	assert "$(grep -A 1 '^pod11: ' "$REPORT" | tail -n 1)" = '  other end: container web-1'
	assert "$(grep -A 1 '^pod12: ' "$REPORT" | tail -n 1)" = '  other end: container db-1'
}
