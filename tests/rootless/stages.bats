#!/usr/bin/env bats
# The stage of a sample in a file follows from its whole stack.

load ../lib/common
load ../lib/causes
load ../lib/formats

DATA=$BATS_TEST_DIRNAME/../data/stages

# stages_in FILE: each stage with its samples, by name, on one line.
stages_in() {
	"$NETTRACE" report --format folded --by stage "$1" |
		sed -E 's/.*\[stage:([^]]*)].* /\1 /' | awk '{ sum[$1] += $2 }
			END { for (stage in sum) print stage, sum[stage] }' | sort | paste -s -d ' '
}

@test "the matches of iptables are netfilter, which is then found to dominate" {
	assert "$(stages_in "$DATA/iptables.folded")" = 'conntrack 100 driver 300 netfilter 600'
	"$NETTRACE" report -o "$REPORT" "$DATA/iptables.folded"
	assert_finding 'Netfilter dominates: 60% '
}

@test "tunnels and their ciphers have stages of their own" {
	assert "$(stages_in "$DATA/tunnels.folded")" = 'crypto 100 tunnel 500'
}

@test "KVM's recovery of huge pages is memory, though it runs in a vhost task" {
	echo 'kvm-nx-lpage-re;ret_from_fork;vhost_task_fn;kvm_nx_huge_page_recovery_worker;tdp_mmu_zap_sp 9' \
		>"$BATS_TEST_TMPDIR/recovery.folded"
	assert "$(stages_in "$BATS_TEST_TMPDIR/recovery.folded")" = 'memory 9'
}

@test "a driver's poll is told apart into its IOMMU, XDP and transmit work" {
	assert "$(stages_in "$DATA/drivers.folded")" = \
		'driver 200 iommu 500 tc 200 transmit 200 xdp 300'
	"$NETTRACE" report -o "$REPORT" "$DATA/drivers.folded"
	assert_finding "The IOMMU's addresses miss their caches.*: 29% "
	assert_finding 'The BPF program lb_main, in the stage xdp, is dear: 21% '
}

@test "a NIC's interrupt is not idle, and a macvtap has the stages of a tun" {
	assert "$(stages_in "$DATA/interrupt-and-taps.folded")" = \
		'driver 300 exit 100 host-io 200 idle 100'
}

@test "folded frames with offsets or suffixes get the stages of their functions" {
	report --format folded --by stage "$REPO/tests/data/imports/offsets.folded"
	assert "$(samples stage:wakeup) $(samples stage:driver)" = '100 100'
	report --format folded --by stage "$REPO/tests/data/imports/suffix.folded"
	assert "$(samples stage:driver) $(samples stage:gro)" = '600 400'
}

@test "a cipher's modes are crypto, NAT under a rule is conntrack, and a policy check is ip" {
	assert "$(stages_in "$DATA/ipsec-and-nat.folded")" = 'conntrack 300 crypto 500 ip 200'
}

@test "a VMM that polls its sockets and eventfds is in its event loop" {
	assert "$(stages_in "$DATA/vmm-poll.folded")" = 'event-loop 1000'
}

@test "IPVS's timer is netfilter, and is named" {
	assert "$(stages_in "$DATA/ipvs-timer.folded")" = 'driver 300 netfilter 700'
	"$NETTRACE" report -o "$REPORT" "$DATA/ipvs-timer.folded"
	assert_finding "IPVS keeps estimating .*: 70% .*run_estimation"
}

@test "idle time hides no finding" {
	"$NETTRACE" report -o "$REPORT" "$DATA/mostly-idle.folded"
	assert_finding 'Each frame passes many of ebtables.*: 80% .* without idle time'
}

@test "a lookup in IPVS's table or in a set is not taken for a long chain" {
	"$NETTRACE" report -o "$REPORT" "$DATA/ipvs-advice.folded"
	assert_finding "IPVS searches long .*: 60% .*conn_tab_bits"
	refute_grep 'long chain' <(findings)
	"$NETTRACE" report -o "$REPORT" "$DATA/set-lookup.folded"
	assert_finding '.* lookups in sets: 50% '
	refute_grep 'long chain' <(findings)
}

@test "NAT's search for a free port is named, and notrack is not advised" {
	"$NETTRACE" report -o "$REPORT" "$DATA/nat-ports.folded"
	assert_finding "NAT searches long for a free port: 50% "
	refute_grep notrack "$REPORT"
}

@test "an import's known cost is its only finding" {
	local pair
	for pair in collapse:tcp-collapse slow-clock:slow-clock ipvs-advice:ipvs-lookup \
		ipvs-timer:ipvs-estimator set-lookup:set-lookup nat-ports:nat-ports-exhausted; do
		assert "$("$NETTRACE" report --format json "$DATA/${pair%:*}.folded" |
			jq -r '[.findings[].id] | join(" ")')" = "${pair#*:}"
	done
}
