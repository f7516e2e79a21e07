#!/usr/bin/env bats
# A vCPU spins on the CPU that receives packets, so receive work runs right after its exits.

load lab

setup() {
	need_guests web1
	VCPU=$(vcpu_thread web1)
	taskset -pc 1 "$VCPU"
	add_network
	start_sink "$RX" 0 --seconds 100
	use_rps "$RX" eth4 1
}

# These take both CPUs, so nettrace starts before them and ends after them.
start_loads() {
	guest_run web1 'guestload spin 100s &'
	start_load "$TX" 0 10.0.1.2 --seconds 100 --rate 9001 --batch 16
	LOAD=$!
}

stop_loads() {
	stop "$LOAD"
	guest_idle web1
}

teardown() {
	cleanup
	guest_idle web1
	taskset -pc 0-1 "$VCPU"
}

# The scheduler's tick tells softirqs from guest code without a stack.
ticks() {
	awk '$1 == "cpu1" { print $8, $10 }' /proc/stat
}

has_received() {
	(($(net_read "$RX" eth4/statistics/rx_packets) >= $1))
}

has_ticked() {
	local softirq guest
	read -r softirq guest < <(ticks)
	((softirq + guest >= $1))
}

@test "receive work beside a spinning vCPU is neither lost nor counted as [guest]" {
	local softirq guest before receive ours theirs
	# Near the tick's 250 Hz. Each time that the emulator stalls, it gives both timers one
	# interrupt, which would weigh more with the slower.
	start_trace --netns "$RX" --pid web1 -C 1 -F 241 --by comm
	read -ra before < <(ticks)
	start_loads
	until has_ticked $((before[0] + before[1] + 600)); do sleep 1; done
	stop_loads
	read -r softirq guest < <(ticks)
	stop_trace

	receive=$(samples '^(eth4|\[shared]);')
	ours=$((100 * receive / (receive + $(samples '^web1;\[vcpu];.*\[guest]$'))))
	theirs=$((100 * (softirq - before[0]) / (softirq - before[0] + guest - before[1])))
	echo "against guest code, receiving has $ours% of the samples and $theirs% of the ticks"
	assert "$theirs" -ge 10
	assert "$theirs" -le 90
	assert $((ours - theirs)) -le 6
	assert $((theirs - ours)) -le 6
	assert_samples 100 '^eth4;\[comm:CPU 0/KVM];net_rx_action;'
	assert "$(samples "$IPV4")" -eq "$(samples "^eth4;.*$IPV4")"
	refute_grep 'their stack' "$ERR"
	assert_few_unknown
}

@test "its calls have whole stacks, with none of the hook's frames" {
	start_trace --iface eth4 -m calls -C 1
	start_loads
	wait_until has_received 5000
	stop_loads
	stop_trace
	assert_samples 20 '^eth4;.*;kvm_arch_vcpu_ioctl_run;.*;net_rx_action;__napi_poll;\[at:napi_poll]$'
	assert_samples 20 ';kvm_arch_vcpu_ioctl_run;.*softirqs?;(net_rx_action;)?\[at:net_rx_action]$'
	assert_no_hook_frames
}
