#!/usr/bin/env bats
# A VM that does I/O has no problem, with a target and without. CAPTURES=20 repeats each capture.

load ../lab
load ../../lib/incidents

setup_file() {
	need_guests web1
}

# check_healthy TARGET...: the lab's other interfaces, and its emulated host, are not the VM's. The
# load is paced, since at full speed the VM's threads really do wait for the lab's two CPUs.
check_healthy() {
	start_diagnose "$@"
	# shellcheck disable=SC2016 # The guest expands it.
	guest_run web1 'guestload trickle 3s /dev/vda & ping -q -c 30 -i 0.1 $HOST; wait $!' >/dev/null
	stop_diagnose
	SUBJECTS='web1$' assert_no_problem
	assert "$(jq '.vms[] | select(.name == "web1").requests.vmm' "$RECORDING")" -gt 0
	assert_grep '^Measured: .*requests' "$OUT"
}

@test "a VM that does I/O is healthy" {
	each_capture check_healthy --pid web1
	each_capture check_healthy
}

# place_io_threads CPUS NICE: up to Linux 6.3, the vhost worker is no thread of QEMU's.
place_io_threads() {
	local tid
	for tid in $(ps -eLo pid=,tid=,comm= |
		awk -v pid="$(guest_pid web1)" '$3 == "vhost-" pid || $1 == pid && $3 == "IO" { print $2 }'); do
		taskset -pc "$1" "$tid" >/dev/null
		renice "$2" -p "$tid" >/dev/null
	done
}

teardown_file() {
	guest_idle web1
	place_io_threads 0,1 0
}

# check_busy TARGET...
check_busy() {
	HEALTHY_SECONDS=${HEALTHY_SECONDS:-3} diagnose_for_a_while "$@"
	SUBJECTS='web1$' assert_no_problem
	assert "$(jq '.vms[] | select(.name == "web1").requests | [.vmm, .vhost] | min' "$RECORDING")" -gt 0
}

# A healthy host has a CPU for the vCPU, so the VM's other threads and the test keep off that one.
# On the other CPU, the test's own polling must not starve those threads. They do wait for each other
# there, which is a cost of the VM's own work. Its packets' server waits behind them, so it needs a large buffer.
# bats test_tags=slow
@test "a VM that does disk and network I/O as fast as it can is healthy" {
	place_io_threads 0 -20
	spawn udpload sink 9 --seconds "$LIFETIME" --rcvbuf 16000000 >/dev/null
	guest_busy web1
	taskset -pc 0 "$BASHPID" >/dev/null
	each_capture check_busy --pid web1
	each_capture check_busy
}
