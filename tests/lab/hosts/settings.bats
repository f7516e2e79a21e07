#!/usr/bin/env bats
# Hosts as they are: each of these settings gives a right result or a clear message.

load ../lab

KERNEL=/proc/sys/kernel
CPU1=/sys/devices/system/cpu/cpu1/online

setup() {
	add_network
	start_sink "$RX" 0
	SAVED=()
}

teardown() {
	local setting
	cleanup
	[[ $(<"$CPU1") == 1 ]] || echo 1 >"$CPU1"
	for setting in "${SAVED[@]}"; do
		wait_until sysctl -qw "$setting"
	done
}

# set_kernel NAME VALUE: until the test ends.
set_kernel() {
	SAVED+=("kernel.$1=$(<"$KERNEL/$1")")
	wait_until sysctl -qw "kernel.$1=$2"
}

# try_with CAPABILITY,...: as an ordinary user who holds these.
try_with() {
	local held=+${1//,/,+}
	start_load "$TX" 0 10.0.1.2
	wait_until has_run_for 100 "$!"
	capture setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "$held" \
		--ambient-caps "$held" "$NETTRACE" --iface eth4 -d 1
	stop "$!"
}

@test "at kptr_restrict=2 the error says how to show the symbols" {
	set_kernel kptr_restrict 2
	try_trace --iface eth4
	assert_refused 1 'kptr_restrict=1'
}

# With -m calls every symbol is read from /proc/kallsyms, as it always is on older kernels.
# bats test_tags=kernel
@test "under bpf_jit_harden, BPF programs have the names that kallsyms would give them" {
	local name
	slow_down "$RX" eth4
	name=$(grep -Eo 'bpf_prog_[0-9a-f]+_waste_time' /proc/kallsyms | tail -n 1)
	SAVED+=("net.core.bpf_jit_harden=$(sysctl -n net.core.bpf_jit_harden)")
	sysctl -qw net.core.bpf_jit_harden=1
	refute_grep bpf_prog_.*_waste_time /proc/kallsyms
	start_traffic --iface eth4 -m cpu,calls
	# With frame pointers, a sample in the helper's prologue has no frame of the program.
	expect_samples 200 ";$name;bpf_user_rnd_u32"
	expect_rare 1 ';\[kernel]' ';cls_bpf_classify;'
	stop_trace
}

# bats test_tags=slow
@test "a low perf_event_max_stack is named, with the number of samples that it cost" {
	set_kernel perf_event_max_stack 8
	start_trace -F "$HZ" --iface eth4 -o - -o "$BATS_TEST_TMPDIR/report.txt"
	send_round "$TX" 0 10.0.1.2
	stop_trace
	assert_grep 'warning: [0-9]{3,} samples .*perf_event_max_stack' "$ERR"
	assert_grep '^Losses: ' "$BATS_TEST_TMPDIR/report.txt"
	refute_grep '^eth4;[^n]' "$OUT"
}

@test "a low perf_event_max_sample_rate lowers the default, and refuses a higher -F" {
	set_kernel perf_event_max_sample_rate 500
	try_trace --iface eth4 -F 997
	assert_refused 1 'use -F 500 or less'
	start_trace --iface eth4
	use_load send_round "$TX" 0 10.0.1.2
	expect_samples 20 "^eth4;.*$IPV4"
	stop_trace
	assert_grep 'warning: .*max_sample_rate is low, so sampling at 251 Hz' "$ERR"
}

# bats test_tags=slow
@test "throttling in mid-capture is counted, so ns per packet is not too low in silence" {
	local recording=$BATS_TEST_TMPDIR/throttled.json
	# Only the ticks of a busy CPU count as missed.
	taskset -pc 0 "$BASHPID"
	start_trace --iface eth4 -F "$HZ" -C 0 -o "$recording"
	set_kernel perf_event_max_sample_rate 250
	send_for "$TX" 0 10.0.1.2 5
	stop_trace
	assert_grep 'warning: .*due while the kernel throttled' "$ERR"
	# Seven in eight are, once the limit is in force.
	jq -e "(.profiles[0].losses | .throttled + .missed) > 0.6 * $HZ * .duration_s" "$recording"
	trace report "$recording"
	assert_grep '^Losses: .* due while the kernel throttled' <(tr -s '\n ' ' ' <"$OUT" | grep -o 'Losses: .*')
}

@test "CAP_BPF, CAP_PERFMON and CAP_SYSLOG are enough to trace an interface" {
	set_kernel perf_event_paranoid 2
	# Before 5.11 the maps count against the limit on locked memory.
	ulimit -l unlimited
	try_with bpf,perfmon,syslog
	assert_samples 20 "^eth4;net_rx_action;.*$IPV4"
	try_with bpf,perfmon
	assert_refused 1 CAP_SYSLOG
}

# bats test_tags=slow
@test "at perf_event_paranoid=3 the error names CAP_SYS_ADMIN, which is enough" {
	set_kernel perf_event_paranoid 3
	ulimit -l unlimited
	try_with bpf,perfmon,syslog
	# Debian's newer kernels let CAP_PERFMON through.
	((status == 0)) || assert_refused 1 'paranoid=3.*CAP_SYS_ADMIN'
	try_with sys_admin,syslog
	assert_samples 20 "^eth4;net_rx_action;.*$IPV4"
}

sampled_cpus() {
	find "/proc/$TRACE_PID/fd" -lname '*perf_event*' | wc -l
}

samples_cpus() {
	(($(sampled_cpus) == $1))
}

# bats test_tags=slow
@test "a CPU is sampled from when it comes on line, and again after it has been off" {
	echo 0 >"$CPU1"
	start_trace --iface eth4 -F "$HZ" --by cpu
	echo 1 >"$CPU1"
	wait_until samples_cpus 2
	use_load send_round "$TX" 1 10.0.1.2
	expect_samples 50 "^eth4;\\[cpu:1];.*$IPV4"
	echo 0 >"$CPU1"
	wait_until samples_cpus 1
	echo 1 >"$CPU1"
	wait_until samples_cpus 2
	use_load send_round "$TX" 1 fd00:1::2
	expect_samples 50 "^eth4;\\[cpu:1];.*$IPV6"
	stop_trace
}
