#!/usr/bin/env bats
# Each finding about an interface on its planted cause, and the cases of docs/cases.md.

load ../lib/common
load ../lib/causes

setup() {
	add_network
	silence "$RX" eth4 1
}

# investigate ARGUMENT...: trace eth4 under the load, and report it at half a CPU. That is too little
# for the findings about a CPU that is full.
investigate() {
	start_trace --iface eth4 -F "$HZ" -o "$RECORDING" "$@"
	((${#LOAD[@]})) || use_load send_round "$TX" 0 "${ADDRESS:-10.0.1.2}"
	gather "$SAMPLES" "${WANTED:-^eth4;}"
	stop_trace
	report_at 0.5
}

# top_row HEADING: the first row of that table in $REPORT.
top_row() {
	grep -E -m 1 -A 1 "$1" "$REPORT" | tail -n 1
}

@test "healthy traffic has no finding, and -m all stays near one screen" {
	add_rules "$RX" input <<<'tcp dport 23 drop'
	start_sink "$RX" 1 --rcvbuf 100000000
	use_load send_round "$TX" 0 10.0.1.2 --rate 50000 --batch 32
	investigate -m all
	cat "$REPORT"
	assert_grep '^eth4: .* 0\.[45][0-9] CPUs' "$REPORT"
	refute_grep '^(Problems|Costs)' "$REPORT"
	# Whether there are slow waits or missed samples to explain depends on the machine's other work.
	assert "$(sed -E '/^Losses:/,$d; /^delay:/,/^Softirq:/ { /^(    +[0-9]|  The longest)/d }' "$REPORT" |
		wc -l)" -le 45
}

@test "one CPU that takes all the work is found, and so is one queue that moves between CPUs" {
	slow_down "$RX" eth4
	investigate
	report_at 0.9
	assert_finding "One CPU takes nearly all of eth4's work: CPU 0 "
	use_load eval "send_round $TX 0 10.0.1.2; send_round $TX 1 10.0.1.2"
	investigate
	report_at 0.9
	assert_finding "One queue takes nearly all of eth4's work: queue 0 "
}

@test "an exhausted budget is found" {
	use_rps "$RX" eth4 1
	slow_down "$RX" eth4
	use_load send_round "$TX" 0 10.0.1.2 --batch 64
	URGENTLY=1 investigate -m cpu,polls
	assert_finding "The budget is exhausted: [0-9]+% of eth4's"
	view -m polls
	assert_samples 100 '^eth4;\[budget:full];\[work:64]$'
	refute_grep '\[budget:left];\[work:64]' "$OUT"
}

@test "conntrack is found, when every packet is a new connection" {
	add_rules "$RX" prerouting <<<'ct state new drop'
	use_load send_round "$TX" 0 10.0.1.2 --batch 64
	SAMPLES=$((3 * SAMPLES)) investigate
	assert_finding 'Conntrack dominates: '
}

@test "packets to a closed port are found, with their reason and place" {
	needs_linux 5.17 "a drop's reason"
	start_trace --iface eth4 -m drops -o "$REPORT"
	send_packets "$TX" 0 10.0.1.2 2000 --rate 20000
	stop_trace
	assert_finding "Packets come to a closed port: $(udp_counter "$RX" NoPorts) packets from eth4 \
.* NO_SOCKET, in [_a-z0-9]*udp"
}

@test "packet sockets are found" {
	start_sockets "$RX" packet 100
	investigate
	assert_finding 'Each packet is offered to packet sockets: '
}

send_on_both_cpus() {
	URGENTLY=1 send_round "$TX" 0 10.0.1.2 3>&- &
	URGENTLY=1 send_round "$TX" 1 10.0.1.2
	wait $!
}

@test "a lock that two CPUs fight over is found, with the function that wants it" {
	inside "$RX" nft 'add table ip test; add limit ip test shared { rate over 100000000/second; }'
	printf 'limit name shared drop\n%.0s' {1..100} | add_rules "$RX" input
	use_load send_on_both_cpus
	WANTED=spin_lock_slowpath SAMPLES=200 investigate
	# How large a share they are depends on the machine's caches, so the rule gets only these.
	view --focus spin_lock_slowpath
	"$NETTRACE" report --format text "$OUT" >"$REPORT"
	assert_finding 'Lock contention: .* in nft_(obj_)?limit'
}

@test "Router: netfilter is the top stage, with its cost for each packet, and nothing is idle" {
	add_router
	use_napi "$RX" eth4 1
	idle_rules 500 | add_rules "$RX" forward
	start_sink "$FAR" 1
	ADDRESS=10.0.9.2 investigate -m all
	assert_finding 'Netfilter dominates: .* of eth4.*, or [0-9]+ ns a packet'
	top_row '^ +stage .*ns/p' | grep -E '^ +netfilter +[0-9.]+% +[0-9]'
	assert_grep '^irq: ' "$REPORT"
	view
	assert_share 50 ';nf_hook_slow;.*nft_do_chain' '^eth4;'
	refute_grep 'idle|swapper' "$OUT"
}

handled() {
	echo $(($(udp_counter "$RX" InDatagrams) + $(udp_counter "$RX" RcvbufErrors)))
}

# bats test_tags=long
@test "RPS: the work moves to the other CPU under eth4, and the diff names what it costs" {
	local dir=$BATS_TEST_TMPDIR
	use_napi "$RX" eth4 1
	start_sink "$RX" 1 --rcvbuf 4096
	use_load send_round "$TX" 0 10.0.1.2 --rate 50000
	investigate -o "$dir/off.json"
	use_rps "$RX" eth4 1
	WANTED=';(get_rps_cpu|enqueue_to_backlog)' SAMPLES=50 investigate -o "$dir/on.json"

	"$NETTRACE" diff "$dir/off.json" "$dir/on.json" | tee "$dir/diff"
	assert_grep 'ns per packet' "$dir/diff"
	assert_grep '^ +rps .* \+[0-9].* dearer$' "$dir/diff"
	assert_grep '^ +\[shared] ' "$dir/diff"
	view --by cpu
	assert_share 99 '^eth4;\[cpu:1];.*;process_backlog;' '^eth4;.*;ip_rcv'
	assert_samples 5 '^eth4;\[cpu:0];.*;(get_rps_cpu|enqueue_to_backlog)'
}

@test "RPS: with it and without, the drops are what was sent and not received" {
	local log=$BATS_TEST_TMPDIR/received sent=10000 total=0 run sink
	for run in off on; do
		[[ $run == off ]] || use_rps "$RX" eth4 1
		# On the sender's CPU, it cannot read during a burst.
		spawn ip netns exec "$RX" taskset -c 0 udpload sink "$PORT" --seconds "$LIFETIME" \
			--rcvbuf 4096 >"$log"
		sink=$!
		wait_until is_listening "$RX"
		start_trace --iface eth4 -m drops -o "$REPORT" -o "$RECORDING"
		start_recording_drops SOCKET_RCVBUFF
		URGENTLY=1 send_packets "$TX" 0 10.0.1.2 "$sent" --rate 50000 --batch 200
		total=$((total + sent))
		wait_until gives "$total" handled
		stop_recording
		stop_trace
		stop "$sink"

		view
		echo "RPS $run: $(samples '^eth4;') drops, and $(<"$log") of $sent received"
		assert_visible "$(samples '^eth4;')" $((sent - $(<"$log"))) "$(recorded)"
		assert_finding 'Socket buffers overflow: [0-9]+ packets from eth4 '
	done
}

@test "Raw sockets: the function that walks them is on top, with its callers and a finding" {
	start_sockets "$RX" raw 1000
	start_sink "$RX" 1
	investigate
	assert_finding 'Raw or packet sockets dominate: '
	top_row 'self +total' | grep -E ' raw_(local_deliver|v4_input|v4_match)$'
	"$NETTRACE" report --callers raw_local_deliver "$RECORDING" | tee "$REPORT"
	top_row '[Cc]allers' | grep -E 'ip_protocol_deliver_rcu'
}

is_serving() {
	[[ $(inside "$TX" ss -Hltn "sport = $PORT") ]]
}

# bulk_tcp send|receive ARGUMENT...: investigate while $RX moves data over one connection at a time.
bulk_tcp() {
	spawn ip netns exec "$TX" taskset -c 1 tcpload serve "$PORT" --seconds "$LIFETIME" >/dev/null
	wait_until is_serving
	use_load inside "$RX" taskset -c 0 tcpload "$1" 10.0.1.1 "$PORT" --seconds 0.3
	SAMPLES=$((2 * SAMPLES)) investigate --path all "${@:2}"
}

# A socket goes on sending after its process has ended.
has_sent_all() {
	[[ -z $(inside "$RX" ss -Htn state established state fin-wait-1) ]]
}

queue_drops() {
	tc -n "$RX" -s -json qdisc show dev eth4 root | jq '.[0].drops'
}

@test "Sender: the filters are found, and the drops are those that tc counts" {
	local before
	needs_linux 5.18 "the reason QDISC_DROP"
	ip -n "$RX" link set eth4 gso_max_segs 4
	tc -n "$RX" -batch - <<-END
		qdisc add dev eth4 root handle 1: htb default 1
		class add dev eth4 parent 1: classid 1:1 htb rate 500mbit burst 64k quantum 60000
		qdisc add dev eth4 parent 1:1 pfifo limit 4
		$(seq -f 'filter add dev eth4 parent 1: prio 1 protocol ip u32 match ip dport %g 0xffff flowid 1:1' 1500)
	END
	bulk_tcp send -m cpu,drops
	assert_finding 'Each packet is compared with a long list of u32 filters: .* of eth4.* ns a packet sent'
	assert_finding 'The way out is full: [0-9]+ packets from eth4 were dropped on the way out'
	assert_grep '^eth4.* [MG]bit/s' "$REPORT"

	wait_until has_sent_all
	before=$(queue_drops)
	start_trace --iface eth4 --path all -m drops
	start_recording_drops QDISC_DROP
	inside "$RX" tcpload send 10.0.1.1 "$PORT" --count 20000000 --seconds "$LIFETIME"
	wait_until has_sent_all
	stop_recording
	stop_trace
	assert_visible "$(samples '^eth4;.*;\[drop:QDISC_DROP]')" $(($(queue_drops) - before)) "$(recorded)"
}

@test "GRO that is off under bulk TCP is found" {
	inside "$TX" ethtool -K peer1 tso off >/dev/null
	inside "$RX" ethtool -K eth4 gro off >/dev/null
	bulk_tcp receive
	assert_finding 'GRO is off under bulk TCP: eth4 receives packets of 1[45][0-9]{2} bytes'
}

@test "GRO is not advised for a veth whose peer has TSO, since it would pass TCP by" {
	ip -n "$TX" link set peer1 gso_max_segs 1
	inside "$RX" ethtool -K eth4 gro off >/dev/null
	bulk_tcp receive
	assert_between "$(jq '.interfaces[0] | .bytes / .packets | floor' "$RECORDING")" 1000 9216
	refute_grep 'GRO is off under' "$REPORT"
}

# advised START: the command in $REPORT's findings that starts so.
advised() {
	findings | grep -Po -m 1 "\`\K$1[^\`]*" | head -n 1
}

@test "TSO that went off with the checksum offload is found, and the advice turns it on" {
	inside "$RX" ethtool -K eth4 tx off >/dev/null
	bulk_tcp send
	assert_finding 'The checksum offload is off, and TSO with it: .* in packets of 1[45][0-9]{2} bytes'
	inside "$RX" sh -c "$(advised 'ethtool -K')"
	inside "$RX" ethtool -k eth4 | grep '^tcp-segmentation-offload: on'
}

@test "the command that lists a chain works, also if its name or its table's is a keyword of nft" {
	local table chain
	while read -r table chain; do
		inside "$RX" nft -j -f - <<-END
			{"nftables": [{"add": {"table": {"family": "ip", "name": "$table"}}},
			{"add": {"chain": {"family": "ip", "table": "$table", "name": "$chain"}}}]}
		END
		jq --arg table "$table" --arg name "$chain" '.frames[1].name = "nft_do_chain" |
			.chains = [{ family: "ip", $table, $name, netns: "", rules: 1, legacy: false }] |
			.profiles[].stacks = [] | .profiles[0].stacks = [{ root: "eth4", frames: [0, 1], value: 5000,
				labels: { chain: "ip \($table) \($name)" } }]' "$REPO/tests/data/paths.json" |
			"$NETTRACE" report -o "$REPORT" -
		inside "$RX" sh -c "$(advised 'nft -a')" | grep "chain $chain {"
	done <<-END
		filter log
		filter counter
		nat masquerade
		filter frag-off
		limit plain
		filter plain
	END
}
