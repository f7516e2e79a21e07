#!/usr/bin/env bats
# --pid on ordinary processes. The lab's tests cover real VMs.

load ../lib/common

setup() {
	NAME=vmm$$
	start_callchain "$BATS_TEST_TMPDIR/$NAME-one"
	ONE=$!
}

# trace_callchains ARGUMENT...: every callchain works, and exits, during the capture.
trace_callchains() {
	local callchains=("${SPAWNED[@]}")
	start_trace -F "$HZ" "$@"
	finish_callchain "${callchains[@]}"
	wait_trace
}

@test "a process is rooted at its executable's name and [main], with its user frames in order" {
	trace_callchains --pid "$ONE"
	assert "$(roots)" = "$NAME-one"
	assert_share 99 "^$NAME-one;\[main];(.*;)?main;outer;inner;leaf\$" ';leaf$'
}

@test "a thread that starts in mid-capture is followed, as [other]" {
	trace_callchains --pid "$ONE"
	assert_share 99 "^$NAME-one;\[other];(.*;)?worker;worker_leaf\$" ';worker_leaf$'
	# Each thread works for 150 ms.
	assert_time 3 ';\[other];' 150
}

@test "kernel frames follow the user frames that called them, and only they are annotated" {
	trace_callchains --pid "$ONE" --annotate
	assert_samples 10 ';main;outer;inner;leaf;has_work_\[i];syscall;.*sys_clock_gettime_\[k]'
	# Of the frames in brackets, only an address in no known function is the kernel's.
	sed 's/;\[kernel]_\[k]//g' "$OUT" >"$OUT.named"
	refute_grep '(;main|;leaf|])_\[k]' "$OUT.named"
}

@test "a pid leaves out its twin" {
	start_callchain "$BATS_TEST_TMPDIR/$NAME-one"
	trace_callchains --pid "$ONE" --by pid
	assert_share 100 "^$NAME-one;\[(main|other)];\[pid:$ONE];" .
}

@test "--pid can be repeated, and --by pid parts twins" {
	start_callchain "$BATS_TEST_TMPDIR/$NAME-one"
	local twin=$!
	trace_callchains --pid "$ONE" -p "$twin" --by pid
	assert_samples 200 "^$NAME-one;\[main];\[pid:$ONE];"
	assert_samples 200 "^$NAME-one;\[main];\[pid:$twin];"
}

@test "an exact name wins over names that only start with it" {
	start_callchain "$BATS_TEST_TMPDIR/$NAME-one-more"
	trace_callchains --pid "$NAME-one"
	assert "$(roots)" = "$NAME-one"
}

@test "the start of a name finds every match, and stderr lists them" {
	# Longer than a comm can be.
	start_callchain "$BATS_TEST_TMPDIR/$NAME-system-x86_64"
	local two=$!
	trace_callchains --virtio --pid "$NAME"
	assert "$(roots)" = "$NAME-one $NAME-system-x86_64"
	assert_grep "^nettrace: .*\b$ONE\b" "$ERR"
	assert_grep "^nettrace: .*\b$two\b" "$ERR"
}

@test "a deleted executable keeps its name and its symbols" {
	rm "$BATS_TEST_TMPDIR/$NAME-one"
	trace_callchains --pid "$NAME-one"
	assert_samples 200 "^$NAME-one;\[main];(.*;)?main;outer;inner;leaf\$"
}

@test "a hostile name stays one frame of plain text" {
	local name arguments=()
	for name in 'x;y;z' $'x\e[31m\ny\r' $'x\xff\xc3y' 'x 123' '#x'; do
		start_callchain "$BATS_TEST_TMPDIR/$name"
		arguments+=(--pid "$!")
	done
	trace_callchains "${arguments[@]}" --by comm

	assert_folded
	assert "$(cut -d ';' -f 1 "$OUT" | sort -u | wc -l)" -eq 5
	assert_share 100 '^[^;]*x[^;]*;\[(main|other)];\[comm:[^;]*x[^;]*];' .
	refute_grep '[[:cntrl:]]' "$ERR"
	assert "$(grep -vc '^nettrace: ' "$ERR")" -eq 0
}

@test "--iface and --pid give one graph, in which receive work goes to the interface" {
	add_network
	start_sink "$RX" 1
	start_load "$TX" 0 10.0.1.2
	local sender=$!
	wait_until has_run_for 50 "$sender"

	# It runs only while both nettrace and perf sample.
	kill -s STOP "$sender"
	BESIDE_PERF=1 start_trace -F "$HZ" --iface eth4 --pid "$sender"
	kill -s CONT "$sender"
	expect_owner eth4 "$IPV4" udpload
	expect_samples 200 '^udpload;\[main];.*;udp_sendmsg'
	kill -s STOP "$sender"
	stop_trace
}
