#!/usr/bin/env bats
# TCP transfers that a small window, a slow reader or small writes hold back.
# shellcheck disable=SC2030,SC2031 # Each test has its own TRACE_NS.

load ../lib/common
load ../lib/incidents
load ../lib/sockets

setup() {
	add_network
}

# start_iperf [OPTION...]: from $TX to $RX. The pids are $SERVER and $CLIENT.
start_iperf() {
	spawn ip netns exec "$RX" iperf3 -s -1 &>/dev/null
	SERVER=$!
	wait_until has_listener "$RX" 5201
	spawn ip netns exec "$TX" iperf3 -c 10.0.1.2 -t "$LIFETIME" "$@" &>/dev/null
	CLIENT=$!
	wait_until has_tcp_number "$RX" bytes_received 100000
}

# await_more NS NAME AMOUNT: until that number of `ss -ti` has risen by so much.
await_more() {
	wait_until has_tcp_number "$1" "$2" $(($(tcp_number "$1" "$2") + $3))
}

@test "a small tcp_rmem limits a transfer, until it is raised" {
	inside "$RX" sysctl -qw net.ipv4.tcp_rmem='4096 8192 8192'
	start_iperf
	start_diagnose --iface eth4
	await_more "$RX" bytes_received 20000000
	stop_diagnose
	assert_first window-limited
	assert_says window-limited "^This end's receive window limits tcp/5201.* 8 KiB.* iperf3 \(pid $SERVER\)"

	follow_advice window-limited
	stop "$CLIENT" "$SERVER"
	start_iperf
	start_diagnose --iface eth4
	await_more "$RX" lastsnd 1500
	stop_diagnose
	assert_no_problem
}

@test "the sender tells for how long its peer's window limits it" {
	local outer inner limited
	export TRACE_NS=$TX
	inside "$RX" sysctl -qw net.ipv4.tcp_rmem='4096 8192 8192'
	# On one CPU the sender always waits for the reader, unless it paces itself as BBR does.
	start_iperf -A 0,0 --congestion reno
	outer=$(tcp_number "$TX" rwnd_limited)
	start_diagnose --iface peer1
	inner=$(tcp_number "$TX" rwnd_limited)
	await_more "$TX" rwnd_limited 1500
	inner=$(($(tcp_number "$TX" rwnd_limited) - inner))
	stop_diagnose
	outer=$(($(tcp_number "$TX" rwnd_limited) - outer))

	assert_first window-limited
	assert_says window-limited "^The peer's receive window.* tcp/5201 for [0-9]+% .* iperf3 \(pid $CLIENT\)"
	limited=$(jq '.facts[] | select(.name == "rwnd_limited_ns").value / 1e6 | round' "$RECORDING")
	assert_between "$limited" $((inner - 1)) $((outer + 1))
}

@test "a server that reads slowly is named, and is no problem, since a backup does the same" {
	start_sockload "$RX" read-slowly 10.0.1.2 80 50
	spawn ip netns exec "$TX" tcpload send 10.0.1.2 80 --seconds "$LIFETIME" &>/dev/null
	wait_until has_tcp_number "$RX" bytes_received 50000
	start_diagnose --iface eth4
	await_more "$RX" lastsnd 3200
	stop_diagnose
	assert_first slow-reader
	assert_no_problem
	refute_finding reader-stalled
	assert "$(figure slow-reader connections)" -eq 1
	assert_says slow-reader "server of tcp/80 .* sockload \(pid $SOCKLOAD\)"
}

@test "small writes are measured, though TCP merges them, and are no problem" {
	export TRACE_NS=
	export SUBJECTS="@($TX|$RX)\$"
	start_iperf -l 64 -N
	start_diagnose
	gather 500 "@$TX;.*tcp_sendmsg"
	await_more "$RX" lastsnd 1000
	stop_diagnose
	assert_first small-writes
	SUBJECTS="@$TX\$"
	assert_says small-writes "tcp/5201 .* writes a second, of 64 bytes on average.* iperf3 \(pid $CLIENT\)"
}
