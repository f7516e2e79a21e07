#!/usr/bin/env bats
# The label service on real traffic, and services that cannot be reached. The two services of a test
# differ in IP version or protocol, so a sample's own frames say whose it is.

load ../lib/common
load ../lib/incidents
load ../lib/frames
load ../lib/serve

setup() {
	add_network
}

# start_server NS PORT
start_server() {
	spawn ip netns exec "$1" tcpload serve "$2" --seconds "$LIFETIME"
	wait_until has_listener "$1" "$2"
}

# is SERVICE: a regular expression for its samples.
is() {
	echo "\\[service:$1]"
}

@test "a TCP server's work has its own port and a client's its peer's, on every path" {
	start_server "$RX" 45000
	start_server "$TX" 46000
	start_trace --iface eth4 --path all --by service -F "$HZ"
	use_load inside "$TX" tcpload requests 10.0.1.2 45000 --seconds "$ROUND"
	expect_share 95 "$(is tcp/45000)" '^eth4;.*;ip_rcv;'
	expect_samples 30 "$(is tcp/45000).*;tcp_sendmsg"
	expect_samples 10 "$(is tcp/45000).*;inet_accept"
	use_load inside "$RX" tcpload receive fd00:1::1 46000 --seconds "$ROUND"
	expect_share 95 "$(is tcp/46000)" '^eth4;.*;(ipv6_rcv;|tcp_recvmsg.*copy)'
	expect_samples 30 "$(is tcp/46000).*;ipv6_rcv;"
	expect_rare 1 'service:tcp/([0-35-9]|4[0-47-9])' '^eth4;'
	stop_trace
}

@test "a socket is known to be accepted though its listener has a backlog of 0" {
	inside "$RX" sysctl -qw net.core.somaxconn=0
	start_server "$RX" 45000
	start_trace --iface eth4 --path read --by service -F "$HZ"
	for address in 10.0.1.2 fd00:1::2; do
		inside "$TX" tcpload send "$address" 45000 --count 200000000
	done
	use_load inside "$TX" tcpload send fd00:1::2 45000 --seconds "$ROUND"
	expect_share 99 "$(is tcp/45000)" '^eth4;.*;tcp_recvmsg'
	stop_trace
}

datagrams() {
	PORT=47000 send_round "$TX" 0 10.0.1.2 && PORT=48000 send_round "$TX" 0 fd00:1::2 &&
		PORT=49000 send_round "$RX" 0 fd00:1::1
}

@test "UDP has the server's port when it is received, read and sent" {
	PORT=47000 start_sink "$RX" 1
	PORT=48000 start_sink "$RX" 1
	PORT=49000 start_sink "$TX" 1
	start_trace --iface eth4 --path all --by service -F "$HZ"
	use_load datagrams
	expect_share 95 "$(is udp/47000)" '^eth4;.*;ip_rcv;'
	expect_share 95 "$(is udp/48000)" '^eth4;.*;ipv6_rcv;'
	expect_share 95 "$(is 'udp/4[78]000')" '^eth4;.*udp(v6)?_recvmsg'
	expect_share 95 "$(is udp/49000)" '^eth4;.*udpv6_sendmsg'
	stop_trace
}

@test "in batches, a dear service's cost does not go to the cheap one beside it" {
	ip -n "$RX" link set eth4 address "$MAC"
	use_batches
	add_long_chain 9001 200
	start_trace --iface eth4 --by service -F "$HZ"
	use_load send_frames "$(scaled 5000)" "$(datagram 10.0.1.1 5000 9001)" \
		"$(ether "$(ipv6 1 17 "$(udp 5000 9002)")")" "$(datagram 10.0.1.1 5000 9003)"
	expect_share 95 "$(is udp/9001)" nft_range_eval
	expect_samples 20 "$(is udp/9003)"
	stop_trace
}

@test "a router's replies count for the server's port, and with NAT for the one that was asked for" {
	add_router
	start_server "$FAR" 45000
	start_trace --iface eth5 --by service -F "$HZ"
	use_load inside "$TX" tcpload requests 10.0.9.2 45000 --seconds "$ROUND"
	# After the veth has taken a packet no function holds it.
	expect_share 95 "$(is tcp/45000)" '^eth5;.*;(ip_rcv_core|ip_route_input_noref)'
	expect_samples 50 "^eth5;$(is tcp/45000).*;ip_output"
	expect assert_rare 1 'service:tcp/([0-35-9]|4[0-46-9])' '^eth5;'
	stop_trace

	inside "$RX" nft -f - <<<'table ip nat { chain pre { type nat hook prerouting priority -100
		tcp dport 46000 dnat to 10.0.9.2:45000; }; }'
	start_trace --iface eth4 --iface eth5 --by service -F "$HZ"
	use_load inside "$TX" tcpload requests 10.0.1.2 46000 --seconds "$ROUND"
	gather 200 '^eth[45];.*;ip_rcv;'
	expect assert_share 60 "$(is tcp/46000)" '^eth[45];.*;ip_rcv;'
	expect assert_rare 1 'service:tcp/([0-35-9]|4[0-47-9])' '^eth[45];'
	expect_samples 10 "^eth5;$(is tcp/46000).*;ip_output"
	stop_trace
}

# send_syns COUNT PORT...: that many SYNs for each port.
send_syns() {
	inside "$TX" knock 10.0.1.2 "$@"
}

# beside_healthy_traffic COMMAND...: diagnose it, and 40,000 packets or more for port 80.
beside_healthy_traffic() {
	start_diagnose --iface eth4
	inside "$TX" tcpload requests 10.0.1.2 80 --count 8000
	"$@"
	stop_diagnose
}

@test "service-blocked names the service, chain and rule, at 0.5% of the packets" {
	start_server "$RX" 80
	start_server "$RX" 8443
	add_rules "$RX" input <<<$'tcp dport 23 drop\ntcp dport 8443 counter drop'
	beside_healthy_traffic send_syns 200 8443 23
	rule=$(inside "$RX" nft -ja list ruleset | jq '.nftables[].rule | select(.expr[1].counter)')
	assert_first service-blocked
	assert "$(figure service-blocked port)" -eq 8443
	assert "$(figure service-blocked rule)" -eq "$(jq .handle <<<"$rule")"
	assert "$(figure service-blocked drops)" -eq "$(jq .expr[1].counter.packets <<<"$rule")"
	assert_grep 'tcp/8443.* ip test input' <(finding_text service-blocked)

	follow_advice service-blocked
	start_diagnose --iface eth4
	inside "$TX" tcpload requests 10.0.1.2 8443 --count 200
	send_syns 50 23
	stop_diagnose
	assert_no_problem
}

@test "a few SYNs for a listener that is firewalled, or for a closed port, are no problem" {
	start_server "$RX" 8443
	add_rules "$RX" input <<<'tcp dport 8443 drop'
	start_diagnose --iface eth4
	send_syns 90 8443 23
	stop_diagnose
	assert_no_problem
	assert "$(figure service-blocked drops)" -eq 90
	assert "$(figure closed-port drops)" -eq 90
}

@test "a router's rule that drops one service's datagrams is named too" {
	add_router
	add_rules "$RX" forward <<<'udp dport 5140 drop'
	start_diagnose --iface eth4
	PORT=5140 send_packets "$TX" 0 10.0.9.2 300
	stop_diagnose
	assert_first service-blocked
	assert "$(figure service-blocked drops)" -eq 300
	assert_grep 'udp/5140.* ip test forward' <(finding_text service-blocked)
}

@test "closed-port says which, and a scan of many is no problem" {
	start_server "$RX" 80
	beside_healthy_traffic send_syns 200 8443
	assert_first closed-port
	assert "$(figure closed-port port)" -eq 8443
	assert "$(figure closed-port drops)" -eq 200

	start_diagnose --iface eth4
	send_syns 1 {1000..30000}
	stop_diagnose
	assert_no_problem
	assert_grep 'as in a scan' <(finding_text closed-port)
}

@test "serve has a series for a busy service, and sums up a scan" {
	start_server "$RX" 80
	start_serve --iface eth4 --path all -m cpu,drops -F "$HZ"
	send_syns 1 {1000..11000}
	use_load inside "$TX" tcpload requests 10.0.1.2 80 --seconds "$ROUND"
	load_until has_metric 'nettrace_service_cpu_seconds_total.*service="tcp/80",path="tx"'
	assert "$(metric 'nettrace_service_drops_total.*service=".other.",reason="NO_SOCKET"')" -ge 9000000
	assert "$(get /metrics | grep -c '^nettrace_service_')" -le 40
	has_metric 'nettrace_names_over_limit.kind="service"'
}
