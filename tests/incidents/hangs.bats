#!/usr/bin/env bats
# Disks that hang, in VMs under QEMU's emulator. tests/lab/vms/hangs.bats has those under KVM.

load ../lib/common
load ../lib/incidents
load ../lib/hangs
load ../lib/diskmix

teardown() {
	resume_servers
	cleanup
}

@test "a disk that hung before the capture is found, behind NBD and behind vhost-user" {
	local vms=()
	needs_x86 "the boot sector"
	start_served_vm nbd1 nbd -accel tcg
	vms+=(--pid "$QEMU")
	hang_server
	start_served_vm user1 vhost-user -accel tcg
	vms+=(--pid "$QEMU")
	hang_server
	start_diagnose "${vms[@]}" -d 3.3
	wait_diagnose

	export SUBJECTS=nbd1
	assert_first disk-hung
	assert "$(figure disk-hung in_flight)" -eq "$(in_use nbd1)"
	assert_grep 'data has .* at least .* first look.* waits for its storage' <(finding_text disk-hung)
	SUBJECTS=user1
	assert_first disk-hung
	assert_grep 'data has 1 request in flight.* vhost back end' <(finding_text disk-hung)
}

# bats test_tags=slow
@test "a discard that takes seconds is no hang, on virtio-blk and on virtio-scsi" {
	local at=$BATS_TEST_TMPDIR/server disk request
	spawn qemu-storage-daemon --blockdev null-co,node-name=zeros --pidfile "$at.pid" \
		--nbd-server "addr.type=unix,addr.path=$at.socket" --export nbd,id=e,node-name=zeros,writable=on
	# shellcheck disable=SC2034 # hang_server uses it.
	SERVER=$!
	wait_until test -s "$at.pid"
	for disk in blk lun; do
		MIX_ARGUMENTS+=(-blockdev "nbd,node-name=$disk,server.type=unix,server.path=$at.socket,export=zeros,discard=unmap")
	done
	MIX_ARGUMENTS+=(-device 'virtio-blk-pci,drive=blk,addr=4' -device 'virtio-scsi-pci,addr=5' -device 'scsi-hd,drive=lun')
	start_mix tcg
	# A SCSI disk answers its first command with the news of its reset.
	mix '2 4r 5r0'
	for request in 4d 5d0; do
		start_diagnose --pid "$MIX"
		hang_server
		mix_send "1 $request"
		sleep 4
		stop_diagnose
		resume_servers
		mix_wait
		refute_finding disk-hung
		refute_finding disk-slow
		assert_grep '"discard_ns"' "$RECORDING"
	done
}
