#!/usr/bin/env bats
# Drops come out exactly, under the right interface and reason. No burst is longer than a veth's
# ring of 256, so that even on an emulated machine every packet reaches its planted end.

load ../lib/common
load ../lib/causes

PACE=()

setup() {
	add_network
	silence "$RX" eth4 1
	# A sender that hears of a closed port loses its turn.
	add_rules "$TX" input <<<'ip protocol icmp drop'
}

add_eth6() {
	add_veth "$RX" eth6 2
	silence "$RX" eth6 2
}

# A sink that does not read, so that its buffer stays full.
start_stuck_sink() {
	start_sink "$RX" 1 --rcvbuf 4096
	SINK=$!
	kill -s STOP "$SINK"
	wait_until grep -q '^State:.T' "/proc/$SINK/status"
}

filtered() {
	inside "$RX" nft list ruleset | sed -En 's/.*counter packets ([0-9]+).*/\1/p'
}

# assert_drops COUNT ROOT REASON
assert_drops() {
	echo "$2 $3: measured $(samples "^$2;.*$(dropped_for "$3")"), expected $1"
	assert "$(samples "^$2;.*$(dropped_for "$3")")" -eq "$1"
}

# send_both PORT SIZE: 150 packets to eth4 and 50 to eth6. A hundred of them take turns.
send_both() {
	PORT=$1 send_packets "$TX" 0 10.0.1.2,10.0.2.2 100 --size "$2" "${PACE[@]}"
	PORT=$1 send_packets "$TX" 0 10.0.1.2 100 --size "$2" "${PACE[@]}"
}

# plant_causes ARGUMENT...: trace each of the three causes, on two interfaces.
plant_causes() {
	local before
	add_rules "$RX" input <<<'udp dport 9001 counter drop'
	start_stuck_sink
	send_packets "$TX" 0 10.0.1.2 50
	# This one comes behind those, so once it is counted they all are.
	PORT=9002 send_packets "$TX" 0 10.0.1.2 1
	wait_until gives 1 udp_counter "$RX" NoPorts
	before=$(udp_counter "$RX" RcvbufErrors)
	assert "$before" -gt 0

	start_trace --netns "$RX" -m drops "$@"
	[[ -z ${RECORD-} ]] || start_recording -e net:netif_receive_skb --filter 'name ~ "eth[46]"'
	send_both 9001 100
	wait_until gives 200 filtered
	send_both 9002 200
	wait_until gives 201 udp_counter "$RX" NoPorts
	send_both "$PORT" 300
	wait_until gives $((before + 200)) udp_counter "$RX" RcvbufErrors
	[[ -z ${RECORD-} ]] || stop_recording
	stop_trace
}

# assert_causes COUNT...: for each cause, on eth4 and on eth6.
assert_causes() {
	local reason filtered=$(($1 + $2))
	assert "$(samples '^eth[46];')" -eq $(($1 + $2 + $3 + $4 + $5 + $6))
	for reason in NETFILTER_DROP NO_SOCKET SOCKET_RCVBUFF; do
		assert_drops "$1" eth4 "$reason"
		assert_drops "$2" eth6 "$reason"
		shift 2
	done
	assert "$(samples ';net_rx_action;.*;nf_hook_slow[^[]*\[drop:(NETFILTER_DROP|\?)]$')" -eq "$filtered"
	refute_grep "kfree_skb|$HOOK_FRAMES" "$OUT"
}

check_causes() {
	plant_causes
	assert_causes 150 50 150 50 150 50
}

# bats test_tags=kernel
@test "drops by nftables, a closed port and a full socket are exact on the backlog" {
	add_eth6
	check_causes
}

@test "they are exact on interfaces with a NAPI of their own" {
	add_eth6
	use_napi "$RX" eth4 1
	use_napi "$RX" eth6 2
	check_causes
}

@test "they are exact with RPS, and on the CPU that it chose" {
	local length device seen=()
	add_eth6
	use_rps "$RX" eth4 1
	use_rps "$RX" eth6 1
	# CPU 1 may be running a process that the host hides. Pacing keeps it from hiding a whole burst.
	PACE=(--rate 1000 --batch 1)
	RECORD=1 plant_causes --by cpu
	# kfree_skb's record names no device. But a packet is dropped in the poll that receives it, and
	# its length tells why.
	for length in 128 228 328; do
		for device in eth4:150 eth6:50; do
			seen+=("$(recorded "dev=${device%:*} .* len=$length\\b")")
			assert_between "${seen[-1]}" 1 "${device#*:}"
		done
	done
	assert_causes "${seen[@]}"
	assert "$(samples '^eth[46];\[cpu:1];')" -eq "$(samples '^eth[46];')"
}

@test "a forwarded packet's drop is under the interface that received it last" {
	add_router
	add_rules "$RX" postrouting <<<'udp dport 9001 counter drop'
	start_trace -m drops
	PORT=9001 send_packets "$TX" 0 10.0.9.2 170
	send_packets "$TX" 0 10.0.9.2 30
	wait_until gives 170 filtered
	wait_until gives 30 udp_counter "$FAR" NoPorts
	stop_trace

	assert_drops 170 'eth4;.*;ip_output' NETFILTER_DROP
	assert_drops 30 "far0@$FAR" NO_SOCKET
	refute_grep '^eth5;.*\[drop:(NETFILTER_DROP|NO_SOCKET)]' "$OUT"
}

@test "drops are under a bridge's port, in a NAPI thread too, and under the tap that was written" {
	local n
	ip -n "$RX" link add br0 address "$(net_read "$RX" eth4/address)" type bridge
	ip -n "$RX" address flush eth4
	ip -n "$RX" link set eth4 master br0
	add_addresses "$RX" br0 1 2
	use_threaded_napi "$RX" eth4 1
	for n in 2 3; do
		ip -n "$RX" tuntap add "tap$n" mode tap
		add_addresses "$RX" "tap$n" "$n" 2
	done
	start_trace --netns "$RX" -m drops
	send_packets "$TX" 0 10.0.1.2 70
	inside "$RX" tapload write 100 tap2 10.0.2.2 64 tap3 10.0.3.2 64
	wait_until gives 270 udp_counter "$RX" NoPorts
	stop_trace

	assert_drops 70 'eth4;napi_threaded_poll[a-z_]*' NO_SOCKET
	assert_drops 100 tap2 NO_SOCKET
	assert_drops 100 tap3 NO_SOCKET
}

# rule_counts: the counter of each rule, on one line.
rule_counts() {
	filtered | paste -s -d ' '
}

# flood_beside COUNT COMMAND...: the backlog loses nothing, since each packet is received before its
# sender goes on. The same function drops what COMMAND writes to descriptor 4, on the same CPU, and
# those are no receive drops.
flood_beside() {
	add_rules "$RX" prerouting <<<'numgen inc mod 10 0 counter drop'
	add_rules "$RX" input <<<'counter drop'
	add_rules "$RX" output <<<'counter drop'
	start_trace --iface eth4 -m drops -o "$RECORDING"
	spawn ip netns exec "$RX" taskset -c 0 bash -c 'exec "$@" 4>/dev/udp/10.0.1.1/9 2>/dev/null' - "${@:2}"
	send_packets "$TX" 0 10.0.1.2 "$1"
	stop_trace
}

# bats test_tags=kernel
@test "a flood's drops are exact by place and call chain, from a bounded number of stacks" {
	local count stacks
	count=$(scaled 150000)
	# The flood cannot preempt this one inside the hook.
	flood_beside "$count" "${URGENT[@]}" bash -c \
		"while ((SECONDS < LIFETIME)); do for _ in {1..100}; do echo >&4; done; read -t $PAUSE <&4; done"

	view
	assert_grep "^$((count / 10)) $((count * 9 / 10)) [1-9][0-9]{2}" <(rule_counts)
	assert "$(samples '^eth4;.*;ip_local_deliver;nf_hook_slow')" -eq $((count * 9 / 10))
	assert "$(samples .)" -eq "$count"
	stacks=$(jq '.profiles[0].sample_count' "$RECORDING")
	assert "$stacks" -le $((1600 * $(jq '.duration_s | ceil' "$RECORDING")))
	assert_grep "^nettrace: $((count - stacks)) of $count drops share the stacks of others" "$ERR"
}

# bats test_tags=kernel
@test "drops that the kernel keeps from a hook in which a task was preempted are told, exactly" {
	local count told
	needs_linux 7.0 "preemption in a tracepoint"
	count=$(scaled 150000)
	flood_beside "$count" bash -c 'while ((SECONDS < LIFETIME)); do echo >&4; done'
	view
	told=$(jq '.profiles[0].losses.nested // 0' "$RECORDING")
	echo "$told were kept from the hook"
	assert $(($(samples .) + told)) -eq "$count"
}

ignores_an_interface() {
	local id
	# shellcheck disable=SC2013 # Numbers.
	for id in $(cat "/proc/$TRACE_PID/fdinfo/"* 2>/dev/null | awk '/^map_id:/ { print $2 }'); do
		bpftool map show id "$id" | grep -q nt_ignored && bpftool -j map dump id "$id" |
			jq -e 'length > 0' >/dev/null && return
	done
	return 1
}

@test "another interface's flood is left out in the kernel, so a few drops each keep their stack" {
	add_eth6
	start_trace --iface eth6 -m drops
	PORT=9002 send_packets "$TX" 0 10.0.1.2 1
	wait_until ignores_an_interface
	PORT=9002 send_packets "$TX" 0 10.0.1.2 "$(scaled 30000)"
	PORT=9002 send_packets "$TX" 0 10.0.2.2 200
	stop_trace

	assert_drops 200 eth6 NO_SOCKET
	assert "$(samples .)" -eq 200
	refute_grep 'share the stacks' "$ERR"
}

@test "--iface leaves out another interface's drops, and frees outside the receive path" {
	add_eth6
	start_stuck_sink
	start_trace --iface eth6 -m drops
	send_packets "$TX" 0 10.0.2.2 3
	send_both 9002 200
	wait_until gives 200 udp_counter "$RX" NoPorts
	# The socket is closed with eth6's packets in it.
	kill -s KILL "$SINK"
	stop "$SINK"
	stop_trace

	assert_drops 50 eth6 NO_SOCKET
	assert "$(samples .)" -eq 50
}
