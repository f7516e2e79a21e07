#!/usr/bin/env bats
# Real drivers on emulated NICs, in `scripts/lab --nics`. Each is named after its driver, whose own
# functions in a stack say whose sample it must be.

load lab
load ../lib/incidents

NICS=(igb e1000e vmxnet3 igbvf)
IFACES=("${NICS[@]/#/--iface=}")
PACKETS_EACH=12000
HZ=997
export PERF_HZ=977
RECORDING=${BATS_TEST_TMPDIR-}/nics.json

# with_mac SUFFIX: the devices that have that address.
with_mac() {
	grep -lx "52:54:00:00:$1" /sys/class/net/*/address | cut -d / -f 5
}

has_mac() {
	(($(with_mac "$1" | wc -l) >= ${2:-1}))
}

# adopt DEVICE NAME NS N HOST
adopt() {
	ip link set "$1" down name "$2" netns "$3"
	inside "$3" sysctl -qw "net.ipv6.conf.$2.router_solicitations=0"
	add_addresses "$3" "$2" "$4" "$5"
}

answers() {
	inside "$TX" busybox ping -q -c 1 -W 2 "$1" >/dev/null
}

# igb_vector QUEUE
igb_vector() {
	awk -v name="^igb-(TxRx|rx)-$1\$" '$NF ~ name { print $1 + 0 }' /proc/interrupts
}

# place_igb CPU CPU: for the interrupts of its two queues.
place_igb() {
	echo "$1" >"/proc/irq/$(igb_vector 0)/smp_affinity_list"
	echo "$2" >"/proc/irq/$(igb_vector 1)/smp_affinity_list"
}

setup_file() {
	local link pf
	has_mac 01:01 || fail "these tests need scripts/lab --nics"
	modprobe -a igb igbvf e1000e vmxnet3
	add_namespace TX
	add_namespace RX
	export TX RX TRACE_NS=$RX
	for link in 1 2 3 4 5; do
		adopt "$(with_mac "0$link:01")" "peer$link" "$TX" "$link" 1
	done
	pf=$(with_mac 04:02)
	# Its VF would get its router solicitations, and drop them.
	sysctl -qw "net.ipv6.conf.$pf.disable_ipv6=1"
	ip link set "$pf" up
	echo 0 >"/sys/class/net/$pf/device/sriov_drivers_autoprobe"
	echo 1 >"/sys/class/net/$pf/device/sriov_numvfs"
	ip link set "$pf" vf 0 mac 52:54:00:00:04:03
	echo 1 >"/sys/class/net/$pf/device/sriov_drivers_autoprobe"
	basename "$(realpath "/sys/class/net/$pf/device/virtfn0")" >/sys/bus/pci/drivers_probe
	wait_until has_mac 04:03
	adopt "$(with_mac 04:03)" igbvf "$RX" 4 2
	for link in 1 2 3; do
		adopt "$(with_mac "0$link:02")" "${NICS[link - 1]}" "$RX" "$link" 2
	done
	for link in 1 2 3 4; do
		wait_until answers "10.0.$link.2"
	done
	# Neighbour discovery would put IPv6 on igb's queue 0.
	ip -n "$TX" neighbour replace fd00:1::2 lladdr 52:54:00:00:01:02 dev peer1 nud permanent
	ip -n "$RX" neighbour replace fd00:1::1 lladdr 52:54:00:00:01:01 dev igb nud permanent
	wait_until answers fd00:1::2
	place_igb 0 1
}

setup() {
	start_sink "$RX" 1 --rcvbuf 16000000
}

# send ADDRESS,... COUNT [RATE]: slowly enough for the emulator.
send() {
	send_packets "$TX" 0 "$1" "$2" --rate "${3:-3000}" --batch 16
}

# use_queue N: igb receives everything there.
use_queue() {
	inside "$RX" ethtool -X igb weight $((1 - $1)) "$1"
}

# statistic DEVICE REGEX: the sum of those of ethtool -S.
statistic() {
	inside "$RX" ethtool -S "$1" | awk -F ': ' -v name="^ *($2)\$" '$1 ~ name { sum += $2 } END { print sum + 0 }'
}

received() {
	statistic "$1" 'rx_packets|[ubm]cast pkts rx'
}

send_ipv6_to_igb() {
	local before others
	before=$(statistic igb rx_queue_1_packets)
	send 10.0.2.2,10.0.3.2,10.0.4.2 $((6 * PACKETS_EACH)) 2250 &
	others=$!
	send fd00:1::2 $((2 * PACKETS_EACH)) 750
	wait "$others" || return
	assert_within 1 $(($(statistic igb rx_queue_1_packets) - before)) $((2 * PACKETS_EACH))
}

# All of them get IPv4, which is igb's queue 0. Then igb gets IPv6 on queue 1. Each NIC's rate
# stays the same throughout, as a change could be found to be a burst.
load_all() {
	local nic
	for nic in "${NICS[@]}"; do
		RECEIVED[$nic]=$(received "$nic")
	done
	use_queue 0
	use_load send 10.0.1.2,10.0.2.2,10.0.3.2,10.0.4.2 $((4 * PACKETS_EACH))
	gather "$SAMPLES" "^igb;.*$IPV4"
	use_queue 1
	use_load send_ipv6_to_igb
	gather "$SAMPLES" "^igb;.*$IPV6"
	for nic in "${NICS[@]}"; do
		gather "$SAMPLES" ";${nic}_poll"
	done
	for nic in "${NICS[@]}"; do
		RECEIVED[$nic]=$(($(received "$nic") - ${RECEIVED[$nic]}))
	done
}
declare -gA RECEIVED

assert_owners_and_packets() {
	local nic
	for nic in "${NICS[@]}"; do
		assert_owner "$nic" ";${nic}_poll" "igb|e1000e|vmxnet3|igbvf"
		assert_within 1 "$(jq --arg name "$nic" '.interfaces[] | select(.name == $name).packets' "$RECORDING")" \
			"${RECEIVED[$nic]}"
	done
}

assert_healthy() {
	trace report "$RECORDING"
	cat "$OUT"
	refute_grep '^(Problems|Costs)|unsure' "$OUT"
}

# view OPTION...: the recording, folded.
view() {
	trace report --format folded "$@" "$RECORDING"
}

@test "without hooks, each NIC has its driver's samples, its packets, and no wrong queue" {
	local nic
	NETTRACE_NO_WARM_UP=1 BESIDE_PERF=1 start_trace -F "$HZ" -v "${IFACES[@]}" -o - -o "$RECORDING"
	load_all
	stop_trace
	! can_find_napis || refute_grep '^nettrace: .*hooked n' "$ERR"
	assert_owners_and_packets
	view --by queue
	refute_grep "^igb;\\[queue:1].*$IPV4|^igb;\\[queue:0].*$IPV6|^[^;]*[ef3];\\[queue:1].*$IPV4" "$OUT"
	view --by stage
	for nic in "${NICS[@]}"; do
		assert_samples 20 "^$nic;\\[stage:driver];"
		assert_samples 20 "^$nic;\\[stage:udp];"
	done
	refute_grep '^[^;]*;\[stage:other];' "$OUT"
	assert_healthy
}

# vector_counts: lines of "VECTOR COUNT".
vector_counts() {
	awk '$1 ~ /^[0-9]+:$/ { print $1 + 0, $2 + $3 }' /proc/interrupts
}

# interrupts_since FILE NIC: on all of its vectors.
interrupts_since() {
	vector_counts | cat "$1" - | awk -v vectors="$(inside "$RX" ls "/sys/class/net/$2/device/msi_irqs" | xargs)" '
		index(" " vectors " ", " " $1 " ") { sum += seen[$1]++ ? $2 : -$2 } END { print sum + 0 }'
}

@test "with hooks, so have queues and flows; polls and interrupts are the kernel's, and nothing drops" {
	local nic row=0 events=() link=0 flows=''
	local -A interrupts
	for nic in "${NICS[@]}"; do
		events+=(-e napi:napi_poll --filter "dev_name == \"$nic\"")
	done
	BESIDE_PERF=1 start_trace -F "$HZ" "${IFACES[@]}" -m all --by dst -o "$RECORDING"
	start_counting "${events[@]}"
	vector_counts >"$BATS_TEST_TMPDIR/vectors"
	load_all
	for nic in "${NICS[@]}"; do
		interrupts[$nic]=$(interrupts_since "$BATS_TEST_TMPDIR/vectors" "$nic")
	done
	stop_counting
	stop_trace
	cat "$ERR"

	view -m cpu
	assert_owners_and_packets
	view -m cpu --by queue
	assert_share 99 '^igb;\[queue:0]' "^igb;.*$IPV4"
	assert_share 99 '^igb;\[queue:1]' "^igb;.*$IPV6"
	assert_share 99 '^[^;]*;\[queue:0]' "$IPV4"
	view -m cpu --by dst
	for nic in "${NICS[@]}"; do
		flows+="|$nic;\\[dst:10.0.$((++link)).2]"
	done
	# The time in nettrace's own hooks is no flow's.
	grep -v ';\[nettrace] ' "$OUT" >"$OUT.kernel"
	assert_share 95 "^(${flows#|})" ';ip_local_deliver' "$OUT.kernel"
	view -m polls
	for nic in "${NICS[@]}"; do
		echo "$nic's polls and interrupts"
		row=$((row + 1))
		assert_within 1 "$(samples "^$nic;")" "$(counted "$row")"
		assert_within 1 "$(jq --arg name "$nic" '[.interrupts[] | select(.root == $name).count] | add' "$RECORDING")" \
			"${interrupts[$nic]}"
	done
	view -m drops
	refute_grep . "$OUT"
	assert_healthy
}

@test "planted drops are exact on each NIC" {
	local nic link=0
	start_trace "${IFACES[@]}" -m drops
	for nic in "${NICS[@]}"; do
		PORT=9 send "10.0.$((++link)).2" $((300 + 100 * link))
	done
	stop_trace
	link=0
	for nic in "${NICS[@]}"; do
		assert "$(samples "^$nic;.*$(dropped_for NO_SOCKET)")" -eq $((300 + 100 * ++link))
	done
}

@test "with no interface named, igb's queues are still known once the hooks have gone" {
	can_find_napis || skip "the search for a NAPI needs Linux 6.4, without PREEMPT_RT"
	local load
	use_queue 1
	start_load "$TX" 0 fd00:1::2 --rate 3000 --batch 16
	load=$!
	start_trace -F "$HZ" -v -o "$RECORDING"
	wait_until grep -q 'unhooked netif_receive_skb' "$ERR"
	gather $(($(peek && samples "$IPV6" "$OUT.peek") + SAMPLES)) "$IPV6"
	stop "$load"
	use_queue 0
	use_load send 10.0.1.2 6000
	gather "$SAMPLES" "$IPV4"
	stop_trace
	view --by queue
	assert_share 99 '^igb;\[queue:1]' "$IPV6"
	assert_share 95 '^igb;\[queue:0]' "$IPV4"
	refute_grep "^igb;\\[queue:1].*$IPV4" "$OUT"
}

diagnose_both_queues() {
	start_diagnose -F "$HZ" --iface igb
	use_load eval 'use_queue 0; send 10.0.1.2 3000; use_queue 1; send fd00:1::2 3000'
	gather "$SAMPLES" '^igb;'
	stop_diagnose
	judge_at 0.7
}

@test "interrupt-placement: igb's vectors on one CPU are named, and the advice parts them" {
	place_igb 1 1
	diagnose_both_queues
	assert_first interrupt-placement
	assert_grep "interrupt CPU 1,.* are $(igb_vector 0), $(igb_vector 1)\.\$" <(finding_text interrupt-placement)
	assert "$(jq -r '.facts[] | select(.name == "rx_ring").text' "$RECORDING")" -eq \
		"$(inside "$RX" ethtool -g igb | awk '$1 == "RX:" { size = $2 } END { print size }')"
	follow_advice interrupt-placement
	diagnose_both_queues
	refute_finding interrupt-placement
}

@test "a failover device stands for its primary NIC and its virtio standby" {
	local device master
	wait_until has_mac 05:02 3
	for device in $(with_mac 05:02); do
		[[ -e /sys/class/net/$device/master ]] || master=$device
	done
	ip address add 10.0.5.2/24 dev "$master"
	ip link set "$master" up
	wait_until answers 10.0.5.2
	TRACE_NS='' BESIDE_PERF=1 start_trace -F "$HZ" --iface "$master"
	use_load send 10.0.5.2 6000
	expect_samples "$SAMPLES" ';e1000e_poll;'
	expect_samples 20 '^eth[0-9]+;.*;virtnet_poll;'
	stop_trace
	assert_none_lost '^eth[0-9]+;.*;e1000e_poll' ';e1000e_poll'
}

# The lab boots with iommu=pt, and a domain can change only while no driver has the device.
@test "a strict IOMMU is a stage and a finding" {
	needs_linux 5.11 "changing an IOMMU domain"
	local device
	device=$(inside "$RX" realpath /sys/class/net/e1000e/device)
	echo "${device##*/}" >"$device/driver/unbind"
	echo DMA >"$device/iommu_group/type"
	echo "${device##*/}" >/sys/bus/pci/drivers_probe
	wait_until has_mac 02:02
	adopt "$(with_mac 02:02)" e1000e "$RX" 2 2
	wait_until answers 10.0.2.2
	start_trace -F "$HZ" --iface e1000e -o "$RECORDING"
	use_load send 10.0.2.2 6000
	gather "$SAMPLES" ';iommu_dma_(un)?map_page'
	stop_trace
	view --by stage
	assert_share 99 '^e1000e;\[stage:iommu];' ';iommu_dma_(un)?map_page'
	report_at 0.7
	assert_finding 'The IOMMU is dear'
}
