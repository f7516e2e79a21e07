#!/usr/bin/env bats
# How a capture ends, and what it leaves behind.

load ../lib/common

setup() {
	add_network
}

@test "-d ends the capture, no sooner than it says" {
	local start=${EPOCHREALTIME/./}
	start_load "$TX" 0 10.0.1.2
	trace record --iface eth4 -F "$HZ" -d 700ms
	assert $((${EPOCHREALTIME/./} - start)) -ge 700000
	assert_samples 10 '^eth4;'
}

# bats test_tags=memory
@test "-d 1 takes under 50 MB of resident memory" {
	local report=$BATS_TEST_TMPDIR/kilobytes
	start_load "$TX" 0 10.0.1.2
	capture time -f %M -o "$report" "$NETTRACE" -d 1
	assert "$status" -eq 0
	assert_samples 10 '^eth4;'
	echo "$(<"$report") kB"
	assert "$(<"$report")" -lt $((50 * 1000 * 1000 / 1024))
}

@test "SIGINT and SIGTERM end a capture with no duration, and it is still printed" {
	for signal in INT TERM; do
		start_trace --iface eth4 -F "$HZ" -d 0
		send_round "$TX" 0 10.0.1.2
		stop_trace "$signal"
		assert_samples 10 '^eth4;net_rx_action'
	done
}

@test "SIGHUP and SIGQUIT keep the capture, and end COMMAND" {
	local signal tracer pid=$BATS_TEST_TMPDIR/pid
	for signal in HUP QUIT; do
		rm -f "$pid"
		# shellcheck disable=SC2016
		spawn env --default-signal ip netns exec "$RX" "$NETTRACE" --iface eth4 -F "$HZ" -- \
			sh -c 'echo $$ >"$0"; exec sleep 60' "$pid" >"$OUT" 2>"$ERR"
		tracer=$!
		wait_until test -s "$pid"
		send_round "$TX" 0 10.0.1.2
		TRACE_PID=$tracer stop_trace "$signal"
		assert_samples 10 '^eth4;net_rx_action'
		has_exited "$(<"$pid")"
	done
}

@test "under nohup, the capture goes on after SIGHUP" {
	# shellcheck disable=SC2016
	must nohup "$NETTRACE" --iface eth4 -F "$HZ" -- sh -c 'kill -s HUP $PPID; sleep 0.3; "$@"' - \
		ip netns exec "$TX" udpload send 10.0.1.2 "$PORT" --count 20000 </dev/null
	assert_grep '^nettrace: eth4: 200[0-9]{2} packets' "$ERR"
}

@test "-- COMMAND starts once attached, ends the capture, and writes its stdout to stderr" {
	trace --iface eth4 -F "$HZ" -- ip netns exec "$TX" udpload send 10.0.1.2 "$PORT" --count 20000
	assert_samples 10 '^eth4;net_rx_action'
	assert_grep '^nettrace: eth4: 200[0-9]{2} packets' "$ERR"
	assert_grep '^20000$' "$ERR"
	refute_grep '^20000$' "$OUT"
}

@test "when COMMAND fails, the profile is still written and the status is 1" {
	try_trace --iface eth4 -F "$HZ" -- \
		sh -c "ip netns exec $TX udpload send 10.0.1.2 $PORT --count 20000; exit 7"
	assert "$status" -eq 1
	assert_samples 10 '^eth4;net_rx_action'
	assert_grep '^nettrace: .*\b7\b' "$ERR"
}

@test "COMMAND inherits no blocked or ignored signal and no BPF descriptor" {
	# The low bits only: glibc's posix_spawn leaves its two private signals ignored.
	local probe='sed -En "s/^(Sig(Blk|Ign)):.{10}/\1 /p" /proc/self/status; ls -l /proc/self/fd'
	capture bash -c "$probe"
	local expected
	expected=$(grep ^Sig "$OUT")

	trace --iface eth4 -- bash -c "$probe"
	assert "$(grep ^Sig "$ERR")" = "$expected"
	refute_grep 'anon_inode' "$ERR"
}

@test "a closed pipe ends the capture quietly" {
	start_load "$TX" 0 10.0.1.2
	# shellcheck disable=SC2016
	capture bash -c '"$NETTRACE" --iface eth4 -d 0 | true; exit "${PIPESTATUS[0]}"'
	# Dying of SIGPIPE is as quiet as status 0.
	[[ $status == 0 || $status == 141 ]] || fail "status $status"
	assert "$(grep -vc '^nettrace: tracing' "$ERR")" -eq 0
}

@test "a capture with no samples succeeds, and says why" {
	trace --iface lo -d 100ms
	refute_grep . "$OUT"
	assert_grep '^nettrace: .*lo received no packets' "$ERR"
}

@test "when the interface goes away, what was captured is printed" {
	start_trace --iface eth4 -F "$HZ"
	send_round "$TX" 0 10.0.1.2
	ip -n "$RX" link delete eth4
	stop_trace
	assert_samples 10 "^eth4;.*$IPV4"
	refute_grep 'error|no packets' "$ERR"
}

@test "when the process goes away, the capture ends and is printed with its symbols" {
	start_callchain "$BATS_TEST_TMPDIR/callchain"
	local callchain=$!
	start_trace --pid "$callchain"
	finish_callchain "$callchain"
	wait_trace
	assert_samples 50 '^callchain;.*;outer;inner;leaf$'
}

# bpf_objects PID: lines such as "prog id 12", which is how bpftool names them.
bpf_objects() {
	cat "/proc/$1/fdinfo/"* 2>/dev/null | sed -En 's/^(prog|map|link)_id:\s*/\1 id /p' | sort -u
}

is_unloaded() {
	! bpftool "$1" show id "$2" &>/dev/null
}

@test "after SIGKILL no program, map or link remains" {
	local objects=$BATS_TEST_TMPDIR/objects kind id
	start_trace --iface eth4 --pid $$
	bpf_objects "$TRACE_PID" >"$objects"
	for kind in prog map link; do
		bpftool "$kind" show id "$(awk -v kind=$kind '$1 == kind { print $3; exit }' "$objects")"
	done

	kill -s KILL "$TRACE_PID"
	while read -r kind _ id; do
		wait_until is_unloaded "$kind" "$id"
	done <"$objects"
}

@test "a start reads the kernel's types once" {
	local calls=$BATS_TEST_TMPDIR/calls
	ASAN_OPTIONS=detect_leaks=0 capture strace -f --seccomp-bpf -o "$calls" -e trace=openat,mmap \
		-P /sys/kernel/btf/vmlinux "$NETTRACE" --iface lo -m cpu,drops -d 10ms
	assert "$status" -eq 0
	# A file that cannot be mapped is opened again, to be read.
	assert $(($(grep -c 'openat(' "$calls") - $(grep -c 'mmap(.* = -1' "$calls"))) -eq 1
}

@test "folded output has slices with --by time" {
	start_load "$TX" 0 10.0.1.2
	trace record --iface eth4 -F "$HZ" -d 400ms --by time
	assert "$(grep -o '\[time:[0-9.]*\]' "$OUT" | sort -u | wc -l)" -gt 1
}
