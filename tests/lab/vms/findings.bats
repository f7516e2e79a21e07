#!/usr/bin/env bats
# Trouble in a VM, planted, and what the report makes of it. The QEMU's binary has been deleted.

load ../lab
load ../../lib/causes

HALT_POLL=/sys/module/kvm/parameters/halt_poll_ns

setup_file() {
	cp "$(command -v "$GUEST_QEMU")" /run/
	guest_start old1 --qemu "/run/$GUEST_QEMU"
	rm "/run/$GUEST_QEMU"
	cp "$HALT_POLL" "${HALT_POLL}_grow_start" "$BATS_FILE_TMPDIR"
}

teardown_file() {
	guest_stop old1
}

setup() {
	WORKER=$(ps -eLo tid=,comm= | awk -v name="vhost-$(guest_pid old1)" '$2 == name { print $1 }')
}

teardown() {
	cleanup
	cp "$BATS_FILE_TMPDIR"/halt_poll_ns* "${HALT_POLL%/*}"
	taskset -pc 0,1 "$WORKER" >/dev/null
	[[ ! -e $REPORT ]] || cat "$REPORT"
}

@test "wait names a hog beside a vhost worker, and agrees within 10% with schedstat" {
	local before
	cp "$BUILD/tools/guestload" "$BATS_TEST_TMPDIR/hog"
	taskset -pc 0 "$WORKER" >/dev/null
	start_trace --pid old1 -m wait -o - -o "$RECORDING"
	before=$(run_delay_us "$WORKER")
	spawn taskset -c 0 nice -n -10 "$BATS_TEST_TMPDIR/hog" spin "${LIFETIME}s"
	# shellcheck disable=SC2016 # The guest expands it.
	use_load guest_run old1 'guestload send 3s $HOST'
	gather 1500000 '^old1;\[vhost];\[behind:hog]$'
	stop "$!"
	stop_trace
	assert_within 10 "$(samples '^old1;\[vhost];')" $(($(run_delay_us "$WORKER") - before))
	assert_share 80 ';\[behind:hog]$' '^old1;\[vhost];'
	report_in "2 * $(samples '^old1;\[vhost];') / 1e6"
	assert_grep 'vhost worker of old1 is starved' "$REPORT"
}

@test "port I/O is found to be an exit storm" {
	needs_x86 "port I/O"
	trace --virtio -o "$RECORDING" -- tinyvm 20000 1
	report_in '[.vms[] | select(.name == "tinyvm").cpu_ns] | add / 1e9'
	assert_grep '^1\. Device emulation causes an exit storm: tinyvm made 2000. exits' "$REPORT"
}

# bats test_tags=slow
@test "halt polling is found to burn CPU" {
	needs_linux 6.1 "changing halt_poll_ns under a running VM"
	tee "$HALT_POLL" "${HALT_POLL}_grow_start" <<<1000000000 >/dev/null
	start_trace --pid old1 -o "$REPORT"
	# Polling gives up for the rest of a halt once another task wants the CPU, so halts are many.
	guest_run old1 'guestload nap 100'
	stop_trace
	assert_grep 'Halt polling burns CPU' "$REPORT"
}

# bats test_tags=slow
@test "a healthy guest has no finding" {
	start_trace --pid old1 -m all -o "$REPORT"
	guest_run old1 'guestload read 200 /dev/vda; sleep 1'
	stop_trace
	assert_grep 'CPU/request for disks' "$REPORT"
	refute_grep '^(Problems|Costs)' "$REPORT"
}

write_ports() {
	guest_run old1 'guestload port 3000 /dev/port'
	written=$((written + 3000))
}

@test "--slower-than times each exit, without the wait of a halt" {
	local written=0
	needs_x86 "port I/O"
	start_trace --pid old1 --slower-than 1us -o "$BATS_TEST_TMPDIR/slow.json" -o "$REPORT" -o -
	use_load write_ports
	expect_share 100 '^old1;\[vcpu];\[exit:' .
	expect_samples 50 ';\[exit:io];'
	guest_run old1 'sleep 3'
	stop_trace
	assert_grep '^  old1 +io +([0-9.]+k) +\1 ' "$REPORT"
	assert_within 1 "$(awk '$1 $2 == "old1io" { print 1000 * $3 }' "$REPORT")" "$written"

	trace report -m durations --format folded "$BATS_TEST_TMPDIR/slow.json"
	assert "$(samples '^old1;\[vcpu];\[exit:io];\[ns:[0-9]+]$')" -eq "$written"
	assert_samples 1 '\[exit:hlt];'
	assert "$(awk -F '[]:]' '/exit:hlt/ { ms += $(NF - 1) * $NF / 1e6 } END { print int(ms) }' "$OUT")" \
		-lt 1500
}

# bats test_tags=slow
@test "a guest that runs a VM shows its own drivers and the VM, named from its deleted binary" {
	assert_grep 'deleted' <(readlink "/proc/$(guest_pid old1)/exe")
	start_trace --virtio -o - -o "$REPORT"
	spawn guestload read "${LIFETIME}s" /dev/vda >/dev/null
	use_load guest_run old1 'guestload burst 1s /dev/vda'
	expect_samples 20 '^\[virtio];virtio_queue_rq'
	if is_x86 && is_linux 5.15; then
		expect_samples 5 '^old1;\[iothread];.*;virtio_blk_handle_vq;virtqueue_pop'
	else
		expect_samples 5 '^old1;\[iothread];.*;(aio_poll|virtqueue_pop)'
	fi
	stop_trace
	assert_grep '^\[virtio]: ' "$REPORT"
	assert_grep '^old1 \(pid' "$REPORT"
	assert_grep '^ +self +total +function' "$REPORT"
}
