#!/usr/bin/env bats
# The counts agree with what perf and the scheduler say.

load ../lib/common

setup() {
	add_network
	start_sink "$RX" 1
}

@test "receive samples agree within 10% with perf's, taken at the same time" {
	# Two samplers at one frequency would keep their phase, and each would skew the other.
	local perf_hz=4001 data=$BATS_TEST_TMPDIR/perf.data sender=send$$ theirs
	# Both count only on top of this sender, since the machine may have other traffic.
	cp "$BUILD/tools/udpload" "$BATS_TEST_TMPDIR/$sender"

	start_trace -F "$HZ" --by comm
	perf record -q -a -g -e cpu-clock -F "$perf_hz" -m 4M -o "$data" \
		--no-buildid --no-buildid-cache --no-bpf-event -- \
		ip netns exec "$TX" taskset -c 0 \
		"$BATS_TEST_TMPDIR/$sender" send 10.0.1.2 "$PORT" --count 300000 --seconds 30
	stop_trace

	theirs=$(perf script -i "$data" --comms "$sender" -F comm,ip,sym | grep -c ' net_rx_action$')
	assert "$theirs" -ge 1000
	assert_within 10 "$(samples ";\[comm:$sender];net_rx_action")" $((theirs * HZ / perf_hz))
}

@test "a busy NAPI thread's samples agree within 10% with its schedstat" {
	local thread before load
	add_veth "$RX" "a$$" 2
	use_threaded_napi "$RX" "a$$" 2
	slow_down "$RX" "a$$"
	thread=$(napi_thread "a$$")
	taskset -pc 1 "$thread"

	start_trace --iface "a$$" --by tid
	before=$(cpu_ms "$thread")
	start_load "$TX" 0 10.0.2.2
	load=$!
	wait_until has_run_for $((before + 1000)) "$thread"
	stop "$load"
	stop_trace

	# This also pins the default frequency.
	assert_within 10 $(($(samples "^a$$;\[tid:$thread];") * 1000 / 997)) \
		$(($(cpu_ms "$thread") - before))
}

@test "[shared] holds only work outside any poll, and under 1% is [unknown]" {
	add_veth "$RX" eth5 2
	use_napi "$RX" eth5 2
	# RPS makes the softirq send IPIs, outside any poll.
	use_rps "$RX" eth4 1
	ADDRESS=10.0.1.2,10.0.2.2 PACKETS=140000 trace_traffic

	assert_samples 20 '^\[shared];net_rx_action'
	assert_samples 50 '^eth4;.*;process_backlog'
	assert_samples 50 '^eth5;.*;veth_poll'
	refute_grep '^\[shared];.*;(process_backlog|veth_poll|__netif_receive_skb)' "$OUT"
	assert_few_unknown
}

idle_ticks() {
	awk '$1 == "cpu1" { print $5 + $6 }' /proc/stat
}

has_idled_until() {
	(($(idle_ticks) >= $1))
}

@test "receive work on an otherwise idle CPU is counted, and the idle time is not" {
	use_rps "$RX" eth4 1
	start_trace --iface eth4 -F "$HZ" --by comm
	start_load "$TX" 0 10.0.1.2 --rate 20000 --batch 20 --seconds 60
	WAIT_SECONDS=55 wait_until has_idled_until $(($(idle_ticks) + 50))
	stop_trace

	assert_samples 10 "^eth4;\[comm:swapper/1];net_rx_action;.*$IPV4"
	refute_grep ';(do_idle|default_idle|cpuidle_enter|cpu_startup_entry)[; ]' "$OUT"
}

@test "the summary gives each interface's packets as the kernel counts them, and its samples" {
	local before packets count
	before=$(net_read "$RX" eth4/statistics/rx_packets)
	PACKETS=50000 trace_traffic --iface eth4

	read -r packets count < <(
		sed -En 's/^nettrace: eth4: ([0-9]+) packets, ([0-9]+) samples$/\1 \2/p' "$ERR"
	)
	# Neighbour discovery adds a few packets, at any time.
	assert "$packets" -ge 50000
	assert "$packets" -le $(($(net_read "$RX" eth4/statistics/rx_packets) - before))
	assert "$count" -eq "$(samples '^eth4;')"
}

@test "packets from before the capture are not counted" {
	send_packets "$TX" 0 10.0.1.2 5000
	PACKETS=2000 trace_traffic --iface eth4
	assert_grep '^nettrace: eth4: 20[0-9]{2} packets' "$ERR"
}
