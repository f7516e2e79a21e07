#!/bin/busybox sh
# shellcheck shell=dash
# What the Intel machine runs for intel.bats: one capture of two VMs. It prints an archive.
set -e
mkdir /tmp/results
cd /tmp/results
mount -t tracefs tracefs /sys/kernel/tracing
ln /bin/exitvm /bin/spinner

events='exit:exit_reason pio:port msr:ecx mmio:gpa fast_mmio:gpa'
for event in $events; do
	# Type 0 is the first of a read's two records.
	filter=
	[ "$event" != mmio:gpa ] || filter=' && type != 0'
	echo "hist:keys=${event#*:} if comm == \"exitvm\"$filter" \
		>"/sys/kernel/tracing/events/kvm/kvm_${event%:*}/trigger"
done

nettrace-static --virtio -F 997 -m cpu,requests --by detail -o recording.json -- sh -ec '
	exitvm out 1100 in 700 rdmsr 1300 cpuid 900 mmio 500 kick 1700 touch 1500 sleep 300 >exitvm
	spinner kernel 40000000 user 20000000 >spinner' 2>stderr

for event in $events; do
	cat "/sys/kernel/tracing/events/kvm/kvm_${event%:*}/hist" >"kvm_${event%:*}"
done
tar cz .
