#!/usr/bin/env bats
# Intel's VMX, against the planted loads and ftrace's histograms. Unlike its neighbours this file runs
# on the outer machine. It boots Bochs once for each kernel, to run intel.sh.

load ../lib/common

read -ra KERNELS <<<"${INTEL_KERNELS:-6.1 6.12}"
PROGRAM=$BATS_TEST_DIRNAME/intel.sh

setup_file() {
	local kernel
	for kernel in "${KERNELS[@]}"; do
		mkdir "$BATS_FILE_TMPDIR/$kernel"
		cd "$BATS_FILE_TMPDIR/$kernel" || return
		"$REPO/scripts/lab" --intel --kernel "$kernel" --timeout 3000 "$(<"$PROGRAM")" >results.tgz 3>&-
		tar -xzf results.tgz
	done
}

# on_each_kernel CHECK: among that kernel's results, with its stacks in $OUT.
on_each_kernel() {
	local kernel
	for kernel in "${KERNELS[@]}"; do
		echo "Linux $kernel"
		cd "$BATS_FILE_TMPDIR/$kernel" || return
		"$NETTRACE" report --format folded -m cpu --by detail,guest recording.json >"$OUT"
		"$1"
	done
}

# of_exitvm FILTER: jq, on that VM in the recording.
of_exitvm() {
	jq -r ".vms[] | select(.name == \"exitvm\") | $1" recording.json
}

exits() {
	of_exitvm ".exits[] | select(.reason == \"$1\").count"
}

# details REASON: "DETAIL COUNT, ...", sorted.
details() {
	of_exitvm "[.exits[] | select(.reason == \"$1\").details[] | \"\(.detail) \(.count)\"] | sort | join(\", \")"
}

# histogram EVENT...: lines of "KEY COUNT".
histogram() {
	awk '$1 == "{" { sum[$3] += $NF } END { for (key in sum) print key, sum[key] }' "$@"
}

# assert_details_agree KIND EVENT...
assert_details_agree() {
	local key count
	histogram "${@:2}" | while read -r key count; do
		printf '%s 0x%x %d\n' "$1" "$key" "$count"
	done | sort >traced
	assert_grep . traced
	of_exitvm "[.exits[].details[]? | select(.detail | startswith(\"$1\"))] | group_by(.detail)[] |
		\"\(.[0].detail) \(map(.count) | add)\"" | sort | diff traced -
}

# planted_ms VM LOAD: its CPU time, by the thread's own clock.
planted_ms() {
	awk -v load="$2" '$1 == load { print int($2 / 1000) }' "$1"
}

check_reasons() {
	local reason count
	# The names come from the compiler's headers, which nettrace does not read.
	histogram kvm_exit | while read -r reason count; do
		echo '#include <asm/vmx.h>' | cpp -dM |
			sed -n "s/^#define EXIT_REASON_\(\w*\) $reason\$/\1 $count/p"
	done | sort >traced
	assert_grep '^EXTERNAL_INTERRUPT ' traced
	of_exitvm '.exits[] | "\(.reason) \(.count)"' | sort | diff traced -
}

@test "each reason has exactly the count that ftrace has" {
	on_each_kernel check_reasons
}

check_planted() {
	assert "$(exits CPUID)" -eq 900
	assert "$(exits HLT)" -eq 300
}

@test "the planted CPUIDs and halts are exact" {
	on_each_kernel check_planted
}

# Each of the eight loads ends with a write to port 0xf4.
check_ports() {
	assert "$(exits IO_INSTRUCTION)" -eq 1808
	assert "$(details IO_INSTRUCTION)" = 'port 0x3fd 700, port 0x80 1100, port 0xf4 8'
	assert_details_agree port kvm_pio
}

@test "ports are exact, read or written" {
	on_each_kernel check_ports
}

# A sleep sets the TSC deadline, which takes KVM's fast path, and ends the timer's interrupt.
check_msrs() {
	assert "$(details MSR_READ)" = 'msr 0x1b 1300'
	assert "$(details MSR_WRITE)" = 'msr 0x1b 1, msr 0x6e0 300, msr 0x80b 300, msr 0x80f 1, msr 0x832 1'
	assert_details_agree msr kvm_msr
}

@test "MSRs are exact, on the fast path too" {
	on_each_kernel check_msrs
}

# The first touch of a device's page is a violation, at which KVM misconfigures its entry.
check_devices() {
	assert "$(details EPT_MISCONFIG)" = 'mmio 0x10000000 499, mmio 0x10001000 1699'
	assert "$(details EPT_VIOLATION)" = 'mmio 0x10000000 1, mmio 0x10001000 1'
	assert_details_agree mmio kvm_mmio kvm_fast_mmio
	assert "$(of_exitvm .requests.kicks)" -eq 1700
}

@test "a device's memory and its kicks are exact" {
	on_each_kernel check_devices
}

# Nine more are the guest's seven pages of tables, code and stack, and two of devices.
check_faults() {
	assert "$(exits EPT_VIOLATION)" -eq 1509
	"$NETTRACE" report --format folded -m cpu --by stage recording.json >"$OUT"
	assert_samples 10 '^exitvm;.*\[stage:memory].*\[exit:EPT_VIOLATION]'
	assert "$(samples '^exitvm;.*\[stage:memory].*\[exit:EPT_MISCONFIG]')" -eq 0
}

@test "each fresh page is one EPT violation, whose time is in the stage memory" {
	on_each_kernel check_faults
}

check_times() {
	local reason
	for reason in IO_INSTRUCTION MSR_READ EPT_MISCONFIG; do
		assert_samples 1 "^exitvm;.*\[exit:$reason]"
		assert "$(samples "^exitvm;.*\[detail:\?].*\[exit:$reason]")" -eq 0
	done
}

@test "all of an exit's time has its port, MSR or address" {
	on_each_kernel check_times
}

# The machine's clock counts instructions and the guest only spins, so chance has no part in this.
check_guest_time() {
	local place
	for place in kernel user; do
		assert_within 5 "$(samples "^spinner;\[vcpu];.*\[guest:$place];\[guest]\$")" "$(planted_ms spinner "$place")"
	done
}

@test "guest time is the vCPU's CPU time, in the guest's kernel and in its user code" {
	on_each_kernel check_guest_time
}
