#!/usr/bin/env bats
# -m delay in sockets and accept queues, against the clocks of the programs that wait.

load ../lib/common
load ../lib/incidents
load ../lib/hops
load ../lib/serve

WAYS=$BATS_TEST_TMPDIR/ways

# waits REGEX LEAST MOST: how many of those in $OUT can have lasted that many nanoseconds.
waits() {
	REGEX=$1 awk -v least="$2" -v most="$3" '$0 ~ ENVIRON["REGEX"] {
		ns = $0; sub(/.*\[ns:/, "", ns); ns += 0
		if (ns * 17 / 16 >= least && ns <= most) sum += $NF
	} END { print sum + 0 }' "$OUT"
}

# read_late ADDRESS WAY...: each way's waits must be as long as lateread says. One more may be its
# connection's first. The firewall drops the first two copies of the segment that is to be lost.
read_late() {
	local way service place data count least most found
	add_namespace RX
	export TRACE_NS=$RX
	inside "$RX" sysctl -qw net.ipv4.tcp_retrans_collapse=0
	add_rules "$RX" input <<<'meta length 829 numgen inc mod 100 < 2 counter drop'
	start_trace --iface lo -m delay -o "$RECORDING"
	inside "$RX" "${URGENT[@]}" taskset -c 1 lateread "$1" "$PORT" "${@:2}" >"$WAYS"
	stop_trace

	view -m delays --by service,data,packet
	assert "$(wc -l <"$WAYS")" -eq $(($# - 1))
	while read -r way service place data count least most; do
		echo "$way"
		found=$(waits "^lo;.service:$service.;.data:${data/\?/[?]}.;.packet:[?].;.delay:$place" \
			"$least" "$most")
		if [[ $way == tcp-many ]]; then
			assert_within 50 "$found" "$count"
		else
			assert_between "$found" "$count" $((count + 1))
		fi
	done <"$WAYS"
}

# bats test_tags=kernel
@test "a wait is as long as the reader's clock says, however the data is read" {
	local ring=({tcp,udp}-io_uring)
	! grep -qs 2 /proc/sys/kernel/io_uring_disabled || ring=()
	read_late 127.0.0.1 {tcp,udp}-{read,peek,threads} "${ring[@]}" udp-recvmmsg \
		tcp-{splice,halves,stream,accept,unaccepted,never,loss,many}
	inside "$RX" nft list ruleset | grep -q 'counter packets 2 '
	# Of 2,000 waits at once, most are not timed.
	assert_grep 'a fair sample of [0-9]+ were counted' "$ERR"
}

# bats test_tags=long
@test "TCP is timed without the tracepoints of Linux 6.3, and stderr says that UDP is not" {
	NETTRACE_KERNEL_LACKS='sk_data_ready sock_recv_length skb_consume_udp security_sock_graft' \
		read_late 127.0.0.1 tcp-{read,splice,accept,never,loss}
	assert_grep 'warning: -m delay leaves out UDP sockets' "$ERR"
}

has_unread() {
	inside "$RX" ss -Hatun "sport = $1" | awk '$3 > 0 { found = 1 } END { exit !found }'
}

# start_server PROTOCOL PORT: it answers once, and is then stopped. Its pid goes to $SERVERS.
start_server() {
	spawn ip netns exec "$RX" slowserver serve "$1" fd00:1::2 "$2" "$LIFETIME" >"$WAYS.$2"
	SERVERS+=("$!")
	wait_until test -s "$WAYS.$2"
	inside "$TX" slowserver ask "$1" fd00:1::2 "$2" 1 none 0
	kill -s STOP "${SERVERS[-1]}"
	wait_until grep -q 'T (stopped)' "/proc/${SERVERS[-1]}/status"
}

# bats test_tags=kernel
@test "data that is never read counts from its age, by interface, container, service and process" {
	local each began queued checked ended
	add_network
	name_pod "$RX" web-1
	TRACE_NS='' start_trace --netns "$RX" --iface eth4 -m delay --by container -o "$RECORDING"
	for each in udp/7001 udp/7002 tcp/7003; do
		start_server "${each%/*}" "${each#*/}"
	done
	began=${EPOCHREALTIME/./}
	for each in udp/7001 udp/7002 tcp/7003; do
		spawn ip netns exec "$TX" slowserver ask "${each%/*}" fd00:1::2 "${each#*/}" 1 none 0
		wait_until has_unread "${each#*/}"
	done
	queued=${EPOCHREALTIME/./}
	# Only a wait of 100 ms is looked at. No hook sees a UDP socket close.
	sleep 0.1
	checked=${EPOCHREALTIME/./}
	peek
	kill -s KILL "${SERVERS[0]}"
	wait "${SERVERS[0]}" 2>/dev/null || true
	stop_trace
	ended=${EPOCHREALTIME/./}

	view -m delays --by container,service,comm,data
	for each in udp/7001:socket udp/7002:socket tcp/7003:accept; do
		assert_between "$(waits "^eth4@$RX;.container:web-1.;.service:${each%:*}.;.comm:(slowserver|[?]).;.data:unread.;.delay:${each#*:}" \
			$((1000 * (checked - queued))) $((1000 * (ended - began))))" 1 2
	done
	# A process that has gone may have left no name.
	refute_grep '700[23].;.comm:[?].;.data:unread' "$OUT"
}

# bats test_tags=memory,slow
@test "memory is flat while 100,000 sockets come and go, and the table of sockets never fills" {
	local before
	add_namespace RX
	export TRACE_NS=$RX
	start_trace --iface lo -m cpu,delay -d 0 -o "$RECORDING"
	inside "$RX" lateread 127.0.0.1 "$PORT" tcp-churn
	before=$(resident_kb)
	inside "$RX" lateread 127.0.0.1 $((PORT + 1)) tcp-churn udp-churn
	echo "$before kB, and then $(resident_kb) kB"
	assert "$(resident_kb)" -le $((before * 110 / 100 + 2048))
	stop_trace

	assert_within 20 "$(view -m delays --by service,data && samples "tcp/$((PORT + 1)).*unread")" 50000
	assert "$(jq '[.profiles[].losses.map_full] | add' "$RECORDING")" -eq 0
}
