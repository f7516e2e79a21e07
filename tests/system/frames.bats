#!/usr/bin/env bats
# The folded format, and the names of kernel frames.

load ../lib/common

setup() {
	add_network
	start_sink "$RX" 1
}

@test "folded output is sorted, has each stack once, and flamegraph.pl reads all of it" {
	trace_traffic --by cpu,comm
	assert_folded
}

# bats test_tags=kernel
@test "every kernel frame is a function of this kernel, without compiler suffixes" {
	trace_traffic --iface eth4
	assert_samples 200 .
	refute_grep '\.(isra|constprop|part|cold)|__pfx_' "$OUT"

	without_thunks | sed -E 's/^[^;]*;//; s/ [0-9]+$//' | tr ';' '\n' | grep -v '^\[nettrace]$' | sort -u |
		comm -23 - <(awk '{ sub(/\..*/, "", $3); print $3 }' /proc/kallsyms | sort -u) \
			>"$BATS_TEST_TMPDIR/strangers"
	refute_grep . "$BATS_TEST_TMPDIR/strangers"
}

@test "time in nettrace's own hooks ends in [nettrace]" {
	start_traffic --iface eth4
	expect_samples 20 ';\[nettrace]$'
	stop_trace
	refute_grep '\[nettrace];|bpf_prog_|bpf_trace_run' "$OUT"
}

# Frame pointers can hide the program from a sample in its helper, but never leave it unnamed.
assert_filter_named() {
	expect_samples 100 ';[^;]*waste_time;bpf_user_rnd_u32'
	stop_trace
	refute_grep ';cls_bpf_classify;.*\[kernel]' <(without_thunks)
}

@test "a tc program's frame has its name" {
	slow_down "$RX" eth4
	start_traffic --iface eth4
	assert_filter_named
}

@test "a tc program that is loaded in mid-capture has its name" {
	start_traffic --iface eth4
	slow_down "$RX" eth4
	assert_filter_named
}
