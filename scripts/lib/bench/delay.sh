# shellcheck shell=bash
# The parts of scripts/bench on how much -m delay and diagnose slow a server.
# shellcheck disable=SC2154 # scripts/bench sets $work.

# start_nginx_and_wrk CONNECTIONS: on link 2.
start_nginx_and_wrk() {
	cat >"$work/nginx.conf" <<-END
		daemon off; master_process off; pid pid; events {}
		http {
			access_log off; keepalive_requests 1000000000;
			$(printf '%s_temp_path temp;' client_body proxy fastcgi uwsgi scgi)
			server { listen 80; location / { return 200 ok; } }
		}
	END
	ip netns exec "$RECEIVER" taskset -c 1 nginx -p "$work" -e error.log -c nginx.conf &
	until [[ $(ip netns exec "$RECEIVER" ss -Hltn) ]]; do
		sleep 0.05
	done
	ip netns exec "$SENDER" taskset -c 0 wrk -t 1 -c "$1" -d 600 http://10.0.2.2/ >/dev/null &
}

# delay_row TITLE LOAD WHERE INTERFACE [OPTION...]
delay_row() {
	local trace=("${TRACE[@]}" --netns "$RECEIVER" --iface "$4" "${@:5}")

	paired_row "${@:1:3}" perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		cpu "$(switched "${trace[@]}")" delay "$(switched "${trace[@]}" -m cpu,delay)"
}

# The hooks fire for wrk's sockets too. With 400 connections, most waits are slow.
bench_delay() {
	local connections

	install_packages servers soak
	heading 'Slowdown in percent by -m cpu,delay' Load Packets/s Control perf "\`-m cpu\`" \
		"\`-m cpu,delay\`" "\`-m cpu,delay\` over perf"
	for connections in 32 400; do
		start_nginx_and_wrk "$connections"
		ROUNDS=$((ROUNDS / 2)) delay_row "nginx under wrk, $connections connections" counter \
			/sys/class/net/peer2/statistics/rx_packets eth5
		stop_jobs
	done
	READ=1 start_sink
	delay_row 'Small UDP packets, all read' single 10.0.1.2 eth4
	# No packet bypasses htb. The sender's interface is traced.
	tc -n "$SENDER" qdisc add dev peer1 root htb
	RECEIVER=$SENDER delay_row 'The same through htb, at the sender' single 10.0.1.2 peer1 --path all
	tc -n "$SENDER" qdisc delete dev peer1 root
}

# paused_in RECORDING
paused_in() {
	jq -r '[.profiles[] | select(.paused_ns and .measure != "delays").measure] | join(", ")' "$1"
}

# diagnose_row TITLE LOAD WHERE: diagnose's hooks take turns, and switching would change when. So its
# two states are each held against perf, and weighed by the longest time for which a paused measure
# ran in the whole capture in $work/whole.json.
diagnose_row() {
	local diagnose=("$NETTRACE" diagnose -q -d 0) turn loader

	read -r turn loader < <(jq -r '(.duration_s * 1e9) as $all | [1 - ([.profiles[].paused_ns | values] |
		min // 0) / $all, .own_cost.process_ns / $all] | @tsv' "$work/whole.json")
	ip netns exec "$SENDER" "$BUILD/bench/paired" "$ROUNDS" "$2" "$3" \
		perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		on "$(switched "${diagnose[@]}" -m all)" \
		paused "$(switched NETTRACE_NO_TURNS=1 "${diagnose[@]}" -o "$work/paused.json")" |
		awk -v title="$1" -v paused="$(paused_in "$work/whole.json")" -v turn="$turn" -v loader="$loader" '
		function figure(at) { return sprintf("%.1f (%.1f to %.1f)", $at, $(at + 1), $(at + 2)) }
		$1 == "control" || $1 == "perf" { row = row " | " figure(2) }
		$1 == "on" || $1 == "paused" { row = row " | " figure(5); whole += $5 * ($1 == "on" ? turn : 1 - turn) }
		$1 == "rate" { printf "| %s | %.0fk%s | %s | %.0f%% | %.1f | %.3f |\n", title, $2 / 1000, row, paused, 100 * turn, whole, loader }'
	[[ $(paused_in "$work/paused.json") == "$(paused_in "$work/whole.json")" ]] ||
		say "that row is wrong: its bursts had these paused: $(paused_in "$work/paused.json")"
}

# Status 3 is a problem, such as the flood's drops.
capture_whole() {
	"$NETTRACE" diagnose -q -o "$work/whole.json" >/dev/null 2>>"$work/log" || (($? == 3))
}

bench_diagnose() {
	install_packages servers soak
	heading 'Slowdown in percent by diagnose with no target' Load Packets/s Control perf \
		'All hooks on, over perf' 'Dear ones paused, over perf' Paused 'Time with all on' \
		'Whole capture, over perf' "The loader's CPUs"
	start_nginx_and_wrk 32
	capture_whole
	ROUNDS=$((ROUNDS / 2)) diagnose_row 'nginx under wrk' counter /sys/class/net/peer2/statistics/rx_packets
	stop_jobs

	start_sink
	ip netns exec "$SENDER" taskset -c 0 "$BUILD/tools/udpload" send 10.0.1.2 9000 --batch 1 \
		--seconds 60 >/dev/null &
	capture_whole
	kill $!
	diagnose_row 'One packet a poll, each dropped' single 10.0.1.2
}
