#!/usr/bin/env bats
# Packets that wait in the kernel: for the receive softirq, and in a queueing discipline.

load ../lib/common
load ../lib/incidents

setup() {
	add_network
	silence "$RX" eth4 1
}

# waits PLACE [NS]: how many of the recording's waits there took at least that long.
waits() {
	jq --arg place "[delay:$1]" --argjson least "${2:-0}" '.frames as $frames |
		[.profiles[] | select(.measure == "delays").stacks[] | [$frames[.frames[]].name] as $names |
		select($names[0] == $place and ($names[-1] | scan("[0-9]+") | tonumber) >= $least).value] |
		add // 0' "$RECORDING"
}

# waited_us PLACE: the sum of the recording's waits there, by their buckets.
waited_us() {
	"$NETTRACE" report "$RECORDING" -m delays --format folded |
		sed -En "s/.*\\[delay:$1].*\\[ns:([0-9]+)] /\\1 /p" |
		awk '{ sum += $1 * $2 } END { printf "%d\n", sum / 1000 }'
}

# fold_delay [OPTION...]: puts the recording's slow waits in $OUT.
fold_delay() {
	"$NETTRACE" report "$RECORDING" -m delay --format folded "$@" >"$OUT"
}

receive_softirqs() {
	awk '$1 == "NET_RX:" { for (i = 2; i <= NF; i++) sum += $i; print sum }' /proc/softirqs
}

# From here on, sending a large packet by eth4 holds the softirq off for 20 ms.
add_stall() {
	needs_linux 5.17 bpf_loop
	! is_realtime || skip "PREEMPT_RT runs softirqs in threads"
	tc -n "$RX" qdisc add dev eth4 clsact
	tc -n "$RX" filter add dev eth4 egress bpf direct-action \
		object-file "$BUILD/programs/stall_sender.bpf.o" section tc
}

# qdisc_stat NAME: of eth4's root.
qdisc_stat() {
	tc -n "$RX" -s -j qdisc show dev eth4 root | jq ".[0].$1"
}

is_drained() {
	(($(qdisc_stat qlen) == 0))
}

has_sent() {
	(($(qdisc_stat packets) >= $1))
}

# A shaper's timer dequeues on top of any task, so only perf's record tells what BPF could see.
start_recording_dequeues() {
	start_recording -e qdisc:qdisc_dequeue --filter 'packets > 0 && handle == 0x10000'
}

assert_all_timed() {
	assert_visible "$(waits qdisc)" "$(qdisc_stat packets)" "$(recorded)"
}

# add_htb RATE
add_htb() {
	tc -n "$RX" -batch - <<-END
		qdisc add dev eth4 root handle 1: htb default 1
		class add dev eth4 parent 1: classid 1:1 htb rate $1 quantum 1514
		qdisc add dev eth4 parent 1:1 handle 10: pfifo limit 10000
	END
}

# bats test_tags=kernel
@test "softirq-delay: the task and the kernel function that hold the softirq off are named" {
	# shellcheck disable=SC2034 # with_findings uses it.
	local HOGS=udpload
	local ours='\[delay:softirq];\[behind:udpload]'
	add_stall
	start_diagnose --iface eth4
	send_packets "$RX" 1 10.0.1.1 50 --batch 1 --size 1200
	stop_diagnose
	assert_grep 'behind udpload \(pid [0-9]+\) on CPU 1, which was in the kernel: .*(bpf_loop|is_over|ktime)' \
		<(finding_text softirq-delay)
	assert "$(waits softirq 16000000)" -ge 50
	fold_delay
	assert "$(samples "$ours")" -ge $((50 * 16000))
	assert "$(share ';__dev_queue_xmit;.*bpf_prog_[0-9a-f]*_stall' "$ours")" -ge 90
}

@test "one stall of the softirq is found in a flood, whose waits are all counted" {
	local outer inner
	add_stall
	outer=$(receive_softirqs)
	start_trace --iface eth4 -m delay -o "$RECORDING"
	inner=$(receive_softirqs)
	start_load "$RX" 1 10.0.1.1 --batch 1
	send_packets "$RX" 1 10.0.1.1 20000 --batch 1
	send_packets "$RX" 1 10.0.1.1 1 --size 1200
	send_packets "$RX" 1 10.0.1.1 20000 --batch 1
	inner=$(($(receive_softirqs) - inner))
	stop_trace
	# A softirq that is raised just as it starts runs twice, after one wait.
	assert_between "$(waits softirq)" $((inner * 9 / 10)) $(($(receive_softirqs) - outer))
	assert "$(waits softirq 16000000)" -ge 1
	fold_delay
	assert "$(samples '\[delay:softirq];\[behind:udpload];.*_stall')" -gt 0
}

@test "in a flood, the softirq's sum in -m wait stands for the waits that were not timed too" {
	local inner sum
	start_trace --iface eth4 -m wait,delay -o "$RECORDING"
	inner=$(receive_softirqs)
	send_packets "$RX" 1 10.0.1.1 40000 --batch 1
	inner=$(($(receive_softirqs) - inner))
	stop_trace
	assert "$(waits softirq)" -ge $((inner * 9 / 10))
	sum=$(waited_us softirq)
	"$NETTRACE" report "$RECORDING" -m wait --format folded >"$OUT"
	# A slow wait is counted once, but in the sum its first 2 ms can stand for 30 others.
	assert_between "$(samples '\[softirq delay]')" $((sum / 2 - 30000 * $(waits softirq 900000))) \
		$((2 * sum + 60000 * $(waits softirq 900000)))
}

# bats test_tags=kernel
@test "qdisc-delay: the queue is named with what fills it, and its longest wait is the time to drain it" {
	local start took
	add_htb 800kbit
	start_diagnose --iface eth4 --by dport
	start_recording_dequeues
	start=${EPOCHREALTIME/./}
	# One call queues them all. With its headers, each takes the shaper 10 ms.
	URGENTLY=1 send_packets "$RX" 0 10.0.1.1 60 --size 958 --batch 60
	wait_until is_drained
	took=$((${EPOCHREALTIME/./} - start))
	stop_recording
	stop_diagnose
	assert_grep "in 'htb 1:' of eth4.* 100% of the queue is udp/$PORT" <(finding_text qdisc-delay)
	assert_between "$(figure qdisc-delay max_ns)" $((600000000 * 8 / 10)) $((1000 * took))
	assert_all_timed
	follow_advice qdisc-delay
	fold_delay --by dport
	assert "$(share "^eth4;\\[dport:$PORT];\\[delay:qdisc];\\[qdisc:htb 1:]$" 'delay:qdisc')" -eq 100
}

@test "without qdisc_enqueue, packets are timed from net_dev_queue" {
	add_htb 8mbit
	NETTRACE_KERNEL_LACKS=qdisc_enqueue start_trace --iface eth4 -m delay -o "$RECORDING"
	start_recording_dequeues
	URGENTLY=1 send_packets "$RX" 0 10.0.1.1 60 --size 958 --batch 60
	wait_until is_drained
	stop_recording
	stop_trace
	assert_all_timed
	fold_delay --by service
	assert "$(share "\\[service:udp/$PORT]" 'qdisc:htb 1:')" -eq 100
}

@test "the segments that tbf cuts from TCP's packets are timed" {
	spawn ip netns exec "$TX" tcpload serve "$PORT" --seconds "$LIFETIME" >/dev/null
	wait_until has_listener "$TX" "$PORT"
	tc -n "$RX" qdisc add dev eth4 root handle 1: tbf rate 4mbit burst 2000 limit 1000000
	start_trace --iface eth4 -m delay -o "$RECORDING"
	start_recording_dequeues
	spawn ip netns exec "$RX" tcpload send 10.0.1.1 "$PORT" --seconds "$LIFETIME" >/dev/null
	wait_until has_sent 100
	stop_recording
	stop_trace
	assert_all_timed
	assert "$(jq '[.profiles[].losses.no_enqueue] | add' "$RECORDING")" -eq 0
}
