#!/usr/bin/env bats
# --slower-than, wait, polls and all, against planted causes and the kernel's own counts.

load ../lib/common
load ../lib/causes

setup() {
	add_network
	silence "$RX" eth4 1
}

# A device whose NAPI thread, $THREAD, can be found by name.
add_threaded_device() {
	DEVICE=m$$
	add_veth "$RX" "$DEVICE" 2
	silence "$RX" "$DEVICE" 2
	use_threaded_napi "$RX" "$DEVICE" 2
	THREAD=$(napi_thread "$DEVICE")
}

is_asleep() {
	grep -q '^State:.S' "/proc/$1/status"
}

# weighted NAME ROOT: the sum of N over ROOT's stacks that end in [NAME:N].
weighted() {
	matching "^$2;" | sed -En "s/.*\\[$1:([0-9]+)] /\\1 /p" |
		awk '{ sum += $1 * $2 } END { print sum + 0 }'
}

send_with_a_few_slow() {
	send_round "$TX" 0 10.0.1.2
	send_packets "$TX" 0 10.0.1.2 5 --size 1200
}

@test "--slower-than shows what a few packets in thousands take, which the plain profile hides" {
	needs_linux 5.17 bpf_loop
	add_filter "$RX" eth4 stall
	start_sink "$RX" 1
	use_load send_with_a_few_slow
	start_trace -F "$HZ" --iface eth4
	expect_rare 30 ';bpf_(loop|ktime)|_is_due' '^eth4;'
	stop_trace

	use_load eval "send_packets $TX 0 10.0.1.2 20000; send_packets $TX 0 10.0.1.2 20 --size 1200"
	start_trace -F "$HZ" --iface eth4 --slower-than 1ms
	expect_share 80 ';bpf_(loop|ktime)|_is_due' '^eth4;'
	stop_trace
	refute_grep 'own cost' "$ERR"
}

# polls_from NANOSECONDS: how many of eth4's took that long or longer.
polls_from() {
	matching '^eth4;\[poll];' | awk -F '[]:]' -v least="$1" '$(NF - 1) >= least { n += $NF } END { print n + 0 }'
}

@test "the histogram of polls has the planted duration" {
	local row
	use_napi "$RX" eth4 1
	add_filter "$RX" eth4 stall
	start_sink "$RX" 1
	start_trace --iface eth4 --slower-than 1ms -o "$RECORDING" -o "$REPORT"
	send_packets "$TX" 0 10.0.1.2 2000 --rate 20000
	send_packets "$TX" 0 10.0.1.2 60 --size 1200 --rate 300
	stop_trace
	cat "$REPORT"

	view -m durations
	assert_within 5 "$(samples '^eth4;\[poll];')" 2060
	# None of the 60 can be quicker than the bucket that holds 2 ms. A hypervisor makes any slower.
	assert "$(polls_from 1966080)" -ge 60
	assert_samples 30 '^eth4;\[poll];\[ns:(1966080|2031616|2097152)]$'
	read -r -a row < <(grep -E '^ +eth4 +poll ' "$REPORT")
	assert_between "${row[3]}" 60 "$(polls_from 900000)"
	assert_grep '^ +eth4 +poll .* [0-9.]+ [nu]s +[0-9.]+ ms +[0-9.]+ ms$' "$REPORT"
}

@test "--slower-than says that it cannot time a NAPI thread, and warns of a low threshold" {
	add_threaded_device
	BESIDE_PERF=1 start_trace --iface "$DEVICE" -F "$HZ" --slower-than 1us -o "$REPORT" -o "$RECORDING"
	send_round "$TX" 0 10.0.2.2
	stop_trace
	assert_grep 'warning: .*under 100us.*own cost' "$ERR"
	assert_grep 'polls ran in a NAPI thread.*start cannot be seen' "$ERR"
	assert_grep 'under 100us' "$REPORT"
	assert_grep 'polls ran in a NAPI thread' "$REPORT"
	view -m cpu
	assert_samples 20 ';napi_threaded_poll' "$OUT.perf"
	refute_grep napi_threaded_poll "$OUT"
}

# hog WRAPPER...: take CPU 1 for a round. It lets go after that, so that one switch that the host
# hides does not take most of the wait with it.
hog() {
	ln -sf /bin/sh "$BATS_TEST_TMPDIR/hog"
	# On PREEMPT_RT a timer expires in a thread, which the hog would starve on its own CPU.
	taskset -c 0 timeout "$ROUND" "$@" taskset -c 1 "$BATS_TEST_TMPDIR/hog" -c 'while :; do :; done' ||
		assert $? -eq 124
}

# starve REGEX: first by turns and then outright, until a wait of 0.7 s matches.
starve() {
	hog env
	use_load hog "${URGENT[@]}"
	expect_samples 700000 "$1"
}

# assert_wait REGEX TID INNER OUTER: within a tenth of the thread's run_delay in those two windows,
# less what was hidden from perf. run_delay ends before sched_switch fires, which under emulation
# makes each wait 50 µs longer for nettrace and for perf.
assert_wait() {
	local seen
	seen=$(recorded_wait_us "$2")
	assert_between "$(samples "$1")" $((9 * (seen < $3 ? seen : $3) / 10)) $((11 * (seen > $4 ? seen : $4) / 10))
}

# bats test_tags=kernel
@test "wait names the hog beside a NAPI thread, agrees with schedstat, and finds it starved" {
	local before load waited
	add_threaded_device
	taskset -pc 1 "$THREAD" >/dev/null
	# On a slow machine the test's own commands would take more of CPU 1 than the hog.
	taskset -pc 0 "$BASHPID" >/dev/null
	wait_until is_asleep "$THREAD"
	before=$(run_delay_us "$THREAD")

	start_recording_waits "$THREAD"
	start_trace --iface "$DEVICE" -m wait -o - -o "$RECORDING"
	start_load "$TX" 0 10.0.2.2 --rate 5000
	load=$!
	starve "^$DEVICE;\\[threaded];\\[behind:hog]\$"
	stop "$load"
	wait_until is_asleep "$THREAD"
	stop_trace
	stop_recording

	waited=$(($(run_delay_us "$THREAD") - before))
	assert_wait "^$DEVICE;\\[threaded];" "$THREAD" "$waited" "$waited"
	assert_share 50 '\[behind:hog]$' "^$DEVICE;"
	report_in "2 * $waited / 1e6"
	assert_finding "The NAPI thread of $DEVICE is starved: thread $THREAD .* behind hog\\."
}

@test "wait has ksoftirqd's wait and the softirq's delay, under [shared]" {
	local thread outer inner load
	thread=$(pgrep -x ksoftirqd/1)
	use_rps "$RX" eth4 1
	slow_down "$RX" eth4

	outer=$(run_delay_us "$thread")
	start_trace --iface eth4 -m wait --by cpu
	start_recording_waits "$thread"
	inner=$(run_delay_us "$thread")
	start_load "$TX" 0 10.0.1.2
	load=$!
	starve '^\[shared];\[cpu:1];\[ksoftirqd];\[behind:hog]$'
	expect_samples 100 '^\[shared];\[cpu:1];\[softirq delay]$'
	stop "$load"
	inner=$(($(run_delay_us "$thread") - inner))
	stop_recording
	stop_trace
	outer=$(($(run_delay_us "$thread") - outer))

	# The thread serves the whole machine, so one figure covers less than the capture, and one more.
	assert_wait '^\[shared];\[cpu:1];\[ksoftirqd];' "$thread" "$inner" "$outer"
}

@test "the work of the polls adds up to the packets received" {
	local before
	use_napi "$RX" eth4 1
	start_sink "$RX" 1
	start_trace --iface eth4 -m polls
	before=$(net_read "$RX" eth4/statistics/rx_packets)
	send_packets "$TX" 0 10.0.1.2 20000
	stop_trace
	assert "$(weighted work eth4)" -eq $(($(net_read "$RX" eth4/statistics/rx_packets) - before))
	assert "$(weighted work eth4)" -ge 10000
}

has_two_ports() {
	(($(bridge -n "$TX" link | grep -c 'state forwarding') == 2))
}

# A bridge floods each frame to eth5 and eth6 in one go, so one backlog poll receives both copies.
# bats test_tags=kernel
@test "a backlog poll counts for every interface that had a packet in it" {
	local n polls
	ip -n "$TX" link add br0 type bridge mcast_snooping 0
	inside "$TX" sysctl -qw net.ipv6.conf.br0.disable_ipv6=1
	for n in 2 3; do
		add_veth "$RX" "eth$((n + 3))" "$n"
		silence "$RX" "eth$((n + 3))" "$n"
		ip -n "$TX" link set "peer$n" master br0
	done
	ip -n "$TX" link set br0 up
	wait_until has_two_ports
	start_trace --iface eth5 --iface eth6 -m polls,calls --slower-than 1ms -o "$RECORDING"
	inside "$TX" taskset -c 0 frameload br0 2000 "ffffffffffff02000000000188b5$(printf %092d 0)"
	stop_trace
	for n in eth5 eth6; do
		view -m polls
		assert_between "$(weighted work "$n")" 2000 "$(net_read "$RX" "$n/statistics/rx_packets")"
		polls=$(samples "^$n;")
		view -m durations
		assert_between "$(samples "^$n;")" 1 "$polls"
		view -m calls
		assert "$(samples "^$n;")" -eq "$polls"
	done
}

# A sender's own buffer would fill before the backlog, so the packets are forwarded first.
@test "a full backlog's drops are under its interface, and agree with that one's counter" {
	local dropped count
	needs_linux 5.18 "the reason CPU_BACKLOG"
	count=$(($(sysctl -n net.core.netdev_max_backlog) + $(scaled 30000)))
	add_router
	use_rps "$FAR" far0 1
	slow_down "$FAR" far0
	start_trace -m drops -o "$RECORDING"
	start_recording_drops CPU_BACKLOG
	use_load send_packets "$TX" 0 10.0.9.2 "$count"
	URGENTLY=1 gather 1000 CPU_BACKLOG
	stop_recording
	stop_trace

	view
	dropped=$(net_read "$FAR" far0/statistics/rx_dropped)
	assert_visible "$(samples "^far0@$FAR;.*\\[drop:CPU_BACKLOG]\$")" "$dropped" "$(recorded)"
	# This counter is the whole host's.
	assert "$(jq '[.cpus[].backlog_drops] | add' "$RECORDING")" -ge "$dropped"
}

@test "-m all survives a recording, and each measure shows in every format" {
	local dir=$BATS_TEST_TMPDIR measure frame
	add_threaded_device
	start_trace --netns "$RX" -m all -F "$HZ" --slower-than 1us -o "$RECORDING" -o "$REPORT" \
		-o "$dir/live.pb.gz"
	send_round "$TX" 0 10.0.1.2,10.0.2.2
	stop_trace

	assert "$(jq -r '[.profiles[].measure] | join(" ")' "$RECORDING")" = \
		'cpu drops wait irq polls durations retransmits delay delays'
	"$NETTRACE" report "$RECORDING" | diff "$REPORT" -
	"$NETTRACE" report -o "$dir/copy.json" "$RECORDING"
	"$NETTRACE" report "$dir/copy.json" | diff "$REPORT" -
	assert_grep '^irq: ' "$REPORT"
	refute_grep 'hard interrupts \(-m all\)' "$REPORT"
	while read -r measure frame; do
		assert_grep "^(receive )?$measure: [1-9]" "$REPORT"
		view -m "$measure"
		grep -qF ";$frame" "$OUT"
		"$NETTRACE" report -m "$measure" --format svg "$RECORDING" >"$dir/graph.svg"
		grep -qF "$frame" "$dir/graph.svg"
		gzip -dc "$dir/live.pb.gz" | grep -aF "$frame" >/dev/null
	done <<-END
		drops [drop:NO_SOCKET]
		wait [threaded]
		polls [budget:left]
		durations [poll]
	END
}

@test "hooks that take over a tenth of the traced time are told of at once, with their option" {
	use_napi "$RX" eth4 1
	start_sink "$RX" 1
	start_load "$TX" 0 10.0.1.2
	start_trace --iface eth4 -F "$HZ" -m cpu,irq,calls
	wait_until grep -q 'warning: hooks take [0-9]*% of the traced time, most of it for -m calls' "$ERR"
	stop_trace
	assert_share 10 '\[nettrace]$' '^eth4;'

	start_trace --iface eth4 -F "$HZ" -m cpu,irq
	expect_samples 2000 '^eth4;'
	stop_trace
	refute_grep 'hooks take' "$ERR"
}

# programs ARGUMENT...: the names of the BPF programs that such a capture holds.
programs() {
	local id
	start_trace --iface eth4 "$@"
	cat "/proc/$TRACE_PID/fdinfo/"* 2>/dev/null | awk '/^prog_id:/ { print $2 }' | sort -u | while read -r id; do
		bpftool -j prog show id "$id" | jq -r .name
	done | grep -Ev 'nt_(lookup|peek)' | sort | paste -s -d ' ' >"$BATS_TEST_TMPDIR/programs"
	stop_trace
	PROGRAMS=$(<"$BATS_TEST_TMPDIR/programs")
}

@test "a measure's programs are loaded only if it is asked for" {
	programs
	assert "$PROGRAMS" = 'nt_packet nt_poll nt_sample_plain nt_survey nt_watch_packet nt_watch_poll'
	programs -m drops
	assert "$PROGRAMS" = 'nt_drop nt_packet nt_poll'
	programs -m wait
	assert "$PROGRAMS" = 'nt_raise nt_raised nt_switch nt_wakeup'
	programs -m irq
	assert "$PROGRAMS" = 'nt_irq_entry nt_irq_exit'
	programs -m polls
	assert "$PROGRAMS" = 'nt_packet nt_poll'
	programs --slower-than 1ms
	assert "$PROGRAMS" = 'nt_packet nt_poll nt_polls_begin nt_sample nt_survey nt_watch_packet nt_watch_poll'
}

@test "a bad threshold, or a measure that does not suit, is a usage error" {
	try_trace --slower-than soon
	assert_refused 2 "bad --slower-than 'soon'"
	try_trace --slower-than 0
	assert_refused 2 "bad --slower-than '0'"
	try_trace -m durations
	assert_refused 2 'comes with --slower-than'
	try_trace -m drop
	assert_refused 2 'drops, wait'
	try_trace --pid $$ -m drops
	assert_refused 2 'drops.*--iface'
}
