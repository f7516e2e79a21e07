#!/usr/bin/env bats
# Exit storm: which port or MSR, and which of the guest's code.

load ../lab
load ../../lib/causes

SYMBOLS=/run/storm1.kallsyms

# Under emulation the guest's tick takes a tenth of its time, so its second vCPU has none.
setup_file() {
	guest_start storm1 --append nohz_full=1 -- -smp 2
	# The console would take minutes, so the copy comes by the network.
	spawn timeout 200 busybox nc -l -p 7000 -e dd "of=$SYMBOLS" status=none
	# shellcheck disable=SC2016 # The guest expands it.
	guest_run storm1 'until nc $HOST 7000 </proc/kallsyms; do sleep 0.2; done'
	wait "$!"
}

teardown_file() {
	guest_stop storm1
}

detail_count() {
	jq --arg detail "$1" '[.vms[0].exits[].details[]? | select(.detail == $detail).count] | add' "$RECORDING"
}

# report_busy: as if the VM had had a whole CPU, which is not up to the test.
report_busy() {
	report_in '.vms[0].cpu_ns / 1e9'
}

# bats test_tags=kernel
@test "two ports agree within 1% with kvm_pio, and the finding names them and the guest's function" {
	needs_x86 "port I/O"
	start_trace --pid storm1 --guest-symbols "$SYMBOLS" --by detail,guest -o - -o "$RECORDING"
	start_counting -e kvm:kvm_pio --filter 'port == 0x71' -e kvm:kvm_pio --filter 'port == 0x80'
	use_load guest_run storm1 'guestload rtc 9000 /dev/port; guestload port 3000 /dev/port'
	expect_share 99 'guest:read_port]' 'detail:port 0x71]'
	stop_counting
	stop_trace
	assert_within 1 "$(detail_count 'port 0x71')" "$(counted 1)"
	assert_within 1 "$(detail_count 'port 0x80')" "$(counted 2)"
	report_busy
	assert_finding '.*exit storm.* 7[0-9]% are for port 0x71, the RTC.* port 0x80.* read_port.*CMOS'
}

@test "an MSR agrees within 1% with kvm_msr, and is found to be a storm" {
	needs_x86 "MSRs"
	start_trace --pid storm1 -m all --by detail -o - -o "$RECORDING"
	start_counting -e kvm:kvm_msr --filter 'ecx == 0x1b'
	use_load guest_run storm1 'taskset 1 guestload msr 10000 /dev/cpu/0/msr'
	# The samples before kvm_msr fires, which are about half, have the MSR too.
	expect_share 90 'detail:msr ' 'exit:msr]'
	stop_counting
	stop_trace
	assert_within 1 "$(detail_count 'msr 0x1b')" "$(counted 1)"
	report_busy
	assert_finding "MSRs cause an exit storm.* msr 0x1b, the APIC's base.* --guest-symbols names"
}

# bats test_tags=kernel,slow
@test "a kick's address agrees within 1% with kvm_mmio" {
	start_trace --pid storm1 --by detail -o "$RECORDING"
	start_counting -e kvm:kvm_mmio --filter 'type == 2'
	guest_run storm1 'guestload read 500 /dev/vda'
	stop_counting
	stop_trace
	assert_within 1 "$(jq '[.vms[0].exits[].details[]? | select(.detail | startswith("mmio")).count] | add' \
		"$RECORDING")" "$(counted 1)"
}

@test "a guest that spins in the kernel has its function under [guest], and one in user code is user" {
	local spinner
	spinner="tid:$(guest_vcpu storm1 | tail -n 1)].*;\\[guest]"
	guest_run storm1 "taskset 2 guestload zero ${LIFETIME}s /dev/zero >/dev/null &"
	start_trace --pid storm1 --guest-symbols "$SYMBOLS" --by tid
	gather "$SAMPLES" "$spinner"
	stop_trace
	guest_idle storm1
	assert_share 90 ';\[guest];(read_zero|rep_stos_alternative|_*(arch_)?clear_user[a-z_]*)$' "$spinner"
	refute_grep 'do not fit' "$ERR"

	guest_run storm1 "taskset 2 guestload spin ${LIFETIME}s >/dev/null &"
	start_trace --pid storm1 --by tid,guest
	gather "$SAMPLES" "$spinner"
	stop_trace
	guest_idle storm1
	assert_share 90 ';\[guest:user];\[guest]$' "$spinner"
}

# The lab host runs the same kernel, wherever KASLR has put it.
# bats test_tags=slow
@test "another boot's symbols get a warning, and name nothing" {
	cat /proc/kallsyms >"$BATS_TEST_TMPDIR/other"
	start_trace --pid storm1 --guest-symbols "$BATS_TEST_TMPDIR/other" --by guest
	use_load guest_run storm1 'guestload zero 1s /dev/zero'
	gather $((3 * SAMPLES)) ';\[guest]'
	stop_trace
	assert_grep 'symbols in .*/other do not fit storm1' "$ERR"
	assert_share 100 ';\[guest:(kernel|user)];\[guest]$' ';\[guest]'
}
