# shellcheck shell=bash
# The parts of scripts/bench on how much each option slows an interface's traffic.
# shellcheck disable=SC2154 # scripts/bench sets $work.

# slowdown_row TITLE LOAD N INTERFACE: the load is on link N.
slowdown_row() {
	paired_row "$1" "$2" "10.0.$3.2" perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		bpftrace "$(switched "${BPFTRACE[@]}")" \
		nettrace "$(switched "${TRACE[@]}" --netns "$RECEIVER" ${4:+--iface "$4"})"
}

bench_slowdown() {
	heading 'Slowdown in percent, with 95% confidence intervals' \
		Load Packets/s Control perf bpftrace nettrace 'nettrace over perf'
	start_sink
	slowdown_row 'NAPI, full polls' full 1 eth4
	slowdown_row 'NAPI, one packet a poll' single 1 eth4
	slowdown_row 'Backlog, one packet a softirq' single 2 eth5
	slowdown_row "Another interface's backlog" single 2 eth4
	slowdown_row "Another interface's NAPI" single 3 eth4
	slowdown_row 'NAPI, one packet a poll, no --iface' single 1 ''
	slowdown_row 'Backlog, one packet a softirq, no --iface' single 2 ''
}

# One thread writes and reads over loopback, so each path has a part of one CPU.
bench_paths() {
	heading 'Slowdown in percent by --path' Load Writes/s Control "\`--path rx\`" perf "\`--path all\`" \
		"\`--path all\` over \`rx\`"
	ip -n "$SENDER" link set lo up
	paired_row 'TCP, 1 KiB written and read' tcp 127.0.0.1 \
		rx "$(switched "${TRACE[@]}" --iface lo)" \
		perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		all "$(switched "${TRACE[@]}" --iface lo --path all)"
}

# From the sender, through VXLAN over eth4, a bridge and a veth, to a pod at 10.0.9.2.
add_overlay() {
	ip netns add "$POD"
	ip -n "$SENDER" -batch - <<-END
		link add vxlan0 type vxlan id 1 remote 10.0.1.2 dstport 4789
		address add 10.0.9.1/24 dev vxlan0
		link set vxlan0 up
	END
	ip -n "$RECEIVER" -batch - <<-END
		link add br0 up type bridge
		link add vxlan0 master br0 up type vxlan id 1 remote 10.0.1.1 dstport 4789
		link add pod0 master br0 up type veth peer name eth0 netns $POD
	END
	ip -n "$POD" address add 10.0.9.2/24 dev eth0
	ip -n "$POD" link set eth0 up
}

# eth4_row TITLE ADDRESS OPTION...: one packet a poll.
eth4_row() {
	paired_row "$1" single "$2" perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		nettrace "$(switched "${TRACE[@]}" --netns "$RECEIVER" --iface eth4 "${@:3}")"
}

bench_follow() {
	heading 'Slowdown in percent of an overlay, with one packet a poll' \
		Options Packets/s Control perf nettrace 'nettrace over perf'
	add_overlay
	RECEIVER=$POD start_sink
	eth4_row "\`--follow\`" 10.0.9.2 --follow
	eth4_row "\`--by container\`" 10.0.9.2 --by container
	stop_jobs
	ip netns delete "$POD"
}

# Nearly every sample of the second row is in the chain, and so is searched for it.
bench_labels() {
	heading 'Slowdown in percent of NAPI with one packet a poll' \
		Options Packets/s Control perf nettrace 'nettrace over perf'
	start_sink
	eth4_row "\`--by flow\`" 10.0.1.2 --by flow
	{
		echo 'table ip bench { chain input { type filter hook input priority 0;'
		seq -f 'udp dport %g drop' 1000
		echo '}; }'
	} | ip netns exec "$RECEIVER" nft -f -
	eth4_row 'None, with a chain of 1,000 rules' 10.0.1.2
	ip netns exec "$RECEIVER" nft delete table ip bench
}

bench_measures() {
	local options

	heading 'Slowdown in percent of NAPI with one packet a poll, each of which is dropped' \
		Options Packets/s Control perf nettrace 'nettrace over perf'
	start_sink
	for options in '--by queue' -m\ cpu,{irq,polls,wait,drops} '--slower-than 1ms' '-m all'; do
		# shellcheck disable=SC2086 # They are several words.
		ROUNDS=$((ROUNDS / 3)) eth4_row "\`$options\`" 10.0.1.2 $options
	done
}

# bpftrace counts the same two stacks. Its programs on tracepoints cannot be switched off, so each
# tool is started anew for each second of traffic.
bench_calls() {
	local run tool script='tracepoint:irq:softirq_entry /args->vec == 3/ { @softirqs[kstack] = count(); }
		tracepoint:napi:napi_poll { @polls[kstack] = count(); }'

	heading 'Slowdown in percent of counting every call, with one packet a poll' Tool 'Each run'
	start_sink
	printf '%q ' ip netns exec "$SENDER" taskset -c 0 "$BUILD/tools/udpload" send 10.0.1.2 9000 \
		--batch 1 --seconds 1 >"$work/send"
	printf '>>%q\n' "$work/sent" >>"$work/send"
	for ((run = 0; run < 2 * RUNS - 1; run++)); do
		/bin/bash "$work/send"
		"${WITH_TRACEFS[@]}" bpftrace -q -e "$script" -c "/bin/bash $work/send"
		"${TRACE[@]}" --netns "$RECEIVER" --iface eth4 -m calls -- /bin/bash "$work/send"
	done >/dev/null 2>>"$work/log"
	for tool in 2:bpftrace 3:nettrace; do
		echo "| ${tool#*:} | $(paste - - - <"$work/sent" |
			awk -v at="${tool%:*}" '{ printf "%.0f\n", 100 * ($1 / $at - 1) }' | sort -n | xargs) |"
	done
}

# The options take turns, so that a change in the machine's speed meets them alike.
bench_flood() {
	local run measures

	heading 'Reported ns a packet, without the hooks, with one packet a poll and each dropped' \
		Options 'Each run'
	start_sink
	ip netns exec "$SENDER" taskset -c 0 "$BUILD/tools/udpload" send 10.0.1.2 9000 --batch 1 \
		--seconds $((15 * RUNS)) >/dev/null &
	for ((run = 0; run < RUNS; run++)); do
		for measures in cpu cpu,drops all; do
			"${TRACE[@]}" -d 3 --netns "$RECEIVER" --iface eth4 -m "$measures" --format text \
				2>>"$work/log" | grep -o -m 1 '[0-9]* ns/packet' | cut -d ' ' -f 1 >>"$work/$measures"
		done
	done
	for measures in cpu cpu,drops all; do
		echo "| \`-m $measures\` | $(xargs <"$work/$measures") |"
	done
}
