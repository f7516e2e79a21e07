# shellcheck shell=bash
# The parts of scripts/bench on large hosts: many veths, pods, sockets and CPUs.
# shellcheck disable=SC2154 # scripts/bench sets $work.

# Each run of the survey is one bpf(BPF_PROG_TEST_RUN), which is command 10. The start is left out.
bench_survey() {
	local tracer

	heading "The survey's hold on a CPU among 2,000 veths, in us" Runs/s Median '99th percentile' Longest
	ip netns add "$POD"
	seq -f 'link add veth%g type veth' 10000 11999 | ip -n "$POD" -batch -
	NETTRACE_NO_WARM_UP=1 "${TRACE[@]}" -d 15 --netns "$RECEIVER" --iface eth4 >/dev/null 2>>"$work/log" &
	tracer=$!
	sleep 3
	"${WITH_TRACEFS[@]}" perf record -q -p "$tracer" -o "$work/perf.data" -e syscalls:sys_enter_bpf \
		--filter 'cmd == 10' -e syscalls:sys_exit_bpf -- sleep 10
	perf script -i "$work/perf.data" --ns -F time,event | awk '/enter/ { start = $1 + 0; next }
		start { printf "%.0f\n", ($1 - start) * 1e6; start = 0 }' | sort -n | awk '{ all[NR] = $1 }
		END { printf "| %d | %d | %d | %d |\n", NR / 10, all[int(NR / 2)], all[int(NR * 0.99)], all[NR] }'
	ip netns delete "$POD"
}

# Each pod has a process, and a veth to $RECEIVER. It is sent a copy of what eth5 receives for one of
# eight addresses, so that no burst overflows the backlog and no neighbour is needed.
add_pods() {
	local n

	seq -f "netns add $POD%g" "$PODS" | ip -batch -
	ip netns exec "$RECEIVER" sysctl -qw net.ipv6.conf.default.disable_ipv6=1
	{
		seq -f 'address add 10.0.2.%g/24 dev eth5' 10 17
		seq "$PODS" | sed "s/.*/link add pod& up type veth peer name eth0 netns $POD&/"
	} | ip -n "$RECEIVER" -batch -
	for ((n = 1; n <= PODS; n++)); do
		nsenter --net="/run/netns/$POD$n" sh -c 'echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
			ip link set eth0 up && exec sleep 600' &
	done
	tc -n "$RECEIVER" qdisc add dev eth5 ingress
	for ((n = 1; n <= PODS; n++)); do
		echo "filter add dev eth5 ingress prio $((n % 8 + 1)) protocol ip u32 match ip dst 10.0.2.$((10 + n % 8))" \
			"action mirred egress mirror dev pod$n continue"
	done | tc -n "$RECEIVER" -batch -
	until (($(ip -n "$RECEIVER" -o link show 2>/dev/null | grep -c ' pod.*LOWER_UP') == PODS)); do
		sleep 0.2
	done
}

# The kernel takes a while over so many, which would slow the next part.
delete_pods() {
	compgen -G "/run/netns/${POD}[0-9]*" | sed 's,.*/,netns delete ,' | ip -batch - || true
	while ip -n "$RECEIVER" -o link show 2>/dev/null | grep ' pod[0-9]' >/dev/null; do
		sleep 0.5
	done
}

# start_among_pods NAME ARGUMENT...: on a terminal. Its pid goes to the file $work/NAME.
start_among_pods() {
	TERM=xterm SHELL=/bin/sh nsenter --net="/run/netns/$RECEIVER" script -qec \
		"echo \$\$ >$work/$1; exec $NETTRACE ${*:2} -q -d 120 2>>$work/log" /dev/null >/dev/null </dev/null &
}

# scrape_for SECONDS: once a second.
scrape_for() {
	local end=$((SECONDS + $1))

	while sleep 1 && ((SECONDS < end)); do
		nsenter --net="/run/netns/$RECEIVER" curl --noproxy '*' -so /dev/null http://127.0.0.1:9800/metrics || true
	done
}

# usage_of NAME: its CPU time and the time, in hundredths of a second, and its resident KiB.
usage_of() {
	local pid
	pid=$(<"$work/$1")
	echo "$(awk '{ print $14 + $15 }' "/proc/$pid/stat") $((${EPOCHREALTIME/[.,]/} / 10000))" \
		"$(awk '/^VmRSS/ { print $2 }' "/proc/$pid/status")"
}

# The three run side by side. Their first period, which looks for each veth's peer, is left out.
bench_pods() {
	local name names=(--last top serve)

	heading "Among $PODS pods, each of which receives 50 packets a second" Command 'Percent of a CPU' \
		'Resident, MiB'
	add_pods
	ip -n "$RECEIVER" link set lo up
	start_sink
	ip netns exec "$SENDER" "$BUILD/tools/udpload" send "$(seq -s , -f 10.0.2.%g 10 17)" 9000 --batch 1 \
		--rate 400 --seconds 600 >/dev/null &
	start_among_pods --last --last 30s -o /dev/null
	start_among_pods top top
	start_among_pods serve serve --listen 127.0.0.1:9800
	scrape_for 12
	for name in "${names[@]}"; do
		usage_of "$name" >"$work/before$name"
	done
	scrape_for 40
	for name in "${names[@]}"; do
		echo "$(<"$work/before$name") $(usage_of "$name")" | awk -v row="$name" \
			'{ printf "| `%s` | %.1f | %.0f |\n", row, 100 * ($4 - $1) / ($5 - $2), $6 / 1024 }'
		kill "$(<"$work/$name")"
	done
	stop_jobs
	delete_pods
}

# hold_sockets COUNT: both ends of connections, on $RECEIVER's loopback. A process has 10,000.
hold_sockets() {
	local port mode

	for mode in never-read hold; do
		: >"$work/ready"
		for ((port = 7000; port < 7000 + $1 / 20000; port++)); do
			nsenter --net="/run/netns/$RECEIVER" "$BUILD/tools/sockload" "$mode" 127.0.0.1 "$port" 10000 \
				>>"$work/ready" &
		done
		until (($(wc -l <"$work/ready") == $1 / 20000)); do
			kill -0 $! && sleep 0.1
		done
	done
}

# facts_row TITLE ARGUMENT...: one capture of 10 s. Status 3 is diagnose's for a problem.
facts_row() {
	local began=$EPOCHREALTIME TIMEFORMAT='%U %S' read=0

	rm -f "$work/facts.json"
	{ time nsenter --net="/run/netns/$RECEIVER" "$NETTRACE" "${@:2}" 2>&1 >/dev/null || (($? == 3)); } 2>"$work/time" |
		while read -r line; do
			[[ $line != 'nettrace: tracing '* ]] || echo "$began $EPOCHREALTIME"
			[[ $line != *'lack of time'* && $line != *error:* ]] || echo "$line" >>"$work/log"
		done >"$work/start"
	[[ ! -e $work/facts.json ]] || read=$(jq '[.facts[] | select(.name == "net.core.somaxconn")] | length' "$work/facts.json")
	echo "$(<"$work/start") $(<"$work/time")" | awk -v row="$1" -v read="$read" \
		'{ printf "| %s | %.2f | %.2f | %d |\n", row, $2 - $1, $3 + $4, read }'
}

bench_facts() {
	heading 'A capture of 10 s among 1,000 pods and 100,000 sockets' Command 'To start, s' 'CPU, s' \
		'Namespaces with facts'
	PODS=1000 add_pods
	ip -n "$RECEIVER" link set lo up
	start_sink
	hold_sockets 100000
	facts_row "\`diagnose\`, idle pods" diagnose -o "$work/facts.json"
	ip netns exec "$SENDER" "$BUILD/tools/udpload" send "$(seq -s , -f 10.0.2.%g 10 17)" 9000 --batch 1 \
		--rate 400 --seconds 600 >/dev/null &
	facts_row "\`diagnose\`, pods that each drop 50 packets a second" diagnose -o "$work/facts.json"
	facts_row 'Folded output, the same traffic' --format folded
	stop_jobs
	delete_pods
}

# In the lab, which has two of these CPUs on line. The maps are sized as if all were. Linux 6.12
# would take possible_cpus= only as a limit.
bench_memory() {
	local cpus

	heading 'BPF maps in MiB' CPUs 'No options' "\`--iface\`" "\`--virtio\`" "\`-m cpu,drops\`"
	for cpus in 64 256 512; do
		scripts/lab --kernel 5.10 --no-guest --one-thread --append "possible_cpus=$cpus" \
			scripts/lib/memory-row.sh '' '--iface lo' --virtio '-m cpu,drops'
	done
}
