#!/usr/bin/env bats
# nettrace serve, with real clients: curl, Prometheus and pprof.

load ../lib/common
load ../lib/causes
load ../lib/formats
load ../lib/serve

setup() {
	add_network
	silence "$RX" eth4 1
	start_sink "$RX" 1
}

@test "it listens on loopback at 99 Hz, and has CPU time, packets, drops, losses and its own cost" {
	start_serve -m drops
	assert_grep 'at 99 Hz, and serving http://127.0.0.1:9782/$' "$ERR"
	assert "$(inside "$RX" ss -Hltn | awk '{ print $4 }')" = 127.0.0.1:9782
	use_load send_round "$TX" 0 10.0.1.2
	load_until has_metric 'nettrace_interface_cpu_seconds_total.interface="eth4",stage="[a-z]+"'
	PORT=9001 send_packets "$TX" 0 10.0.1.2 1
	wait_until gives "${SENT}000" metric 'nettrace_interface_packets_total.interface="eth4"'
	wait_until has_metric 'nettrace_interface_drops_total.interface="eth4",reason="NO_SOCKET"'
	get /metrics >"$OUT"
	assert_grep '^nettrace_interface_cpu_seconds_total\{interface="eth4",stage="[a-z]+"\} [0-9]' "$OUT"
	assert_grep '^nettrace_interface_drops_total\{interface="eth4",reason="NO_SOCKET"\} 1$' "$OUT"
	assert_grep '^nettrace_losses_total\{measure="cpu",cause="map_full"\} 0$' "$OUT"
	assert_grep '^nettrace_own_cpu_seconds_total\{part="sampler"\} 0\.0*[1-9]' "$OUT"
	assert_grep '^process_resident_memory_bytes [0-9]{7,}$' "$OUT"
	assert_grep '^nettrace_host_cpus [1-9][0-9]*$' "$OUT"
}

@test "drops at a closed port become a finding's gauge" {
	start_serve --iface eth4 -m drops
	PORT=9001 send_packets "$TX" 0 10.0.1.2 2000 --rate 20000
	wait_until has_metric 'nettrace_finding.id="closed-port",severity="[a-z]+",subject="eth4"'
}

@test "with --path and --follow, the counters are the kernel's" {
	local statistics=/sys/class/net/eth4/statistics before
	before=$(inside "$RX" cat "$statistics/rx_bytes")
	start_serve --iface eth4 --path all --follow -F 4999
	send_round "$TX" 0 10.0.1.2
	wait_until gives "$(($(inside "$RX" cat "$statistics/rx_bytes") - before))000" \
		metric 'nettrace_interface_bytes_total.interface="eth4"'
	wait_until has_metric 'nettrace_interface_path_cpu_seconds_total.interface="eth4",path="read"'
	get /metrics >"$OUT"
	assert_grep '^nettrace_interface_info\{interface="eth4",kind="veth"\} 1$' "$OUT"
	assert_grep '^nettrace_left_out_cpu_seconds_total\{part="other_interfaces"\} ' "$OUT"
}

HOSTILE='a"b\c{'

# load_hostile: eth4 gets that name, and traffic until the metrics have it.
load_hostile() {
	ip -n "$RX" link set eth4 down
	ip -n "$RX" link set eth4 name "$HOSTILE" up
	wait_until inside "$TX" grep -qx up /sys/class/net/peer1/operstate
	start_load "$TX" 0 10.0.1.2
	wait_until has_metric 'nettrace_interface_cpu_seconds_total.interface="a'
	# A new name's packets count from the first reading of its counters.
	wait_until has_metric 'nettrace_interface_packets_total.interface="a'
	stop "$!"
}

# bats test_tags=readers
@test "promtool accepts the metrics, with drops, every path and a hostile name" {
	start_serve -m drops --path all -F 997
	load_hostile
	PORT=9001 send_packets "$TX" 0 10.0.1.2 1
	wait_until has_metric nettrace_interface_drops_total
	wait_until has_metric nettrace_interface_path_cpu_seconds_total
	get /metrics >"$OUT"
	promtool check metrics <"$OUT"
}

query() {
	URL=http://127.0.0.1:9090 get /api/v1/query --data-urlencode "query=$1" 2>/dev/null |
		jq -r '.data.result[0].value[1] // 0 | tonumber | round'
}

# bats test_tags=readers
@test "Prometheus scrapes two of them, and a query across both gives the report's ns per packet" {
	local dir=$BATS_TEST_TMPDIR ours='{interface=~"eth4.*"}' cost served
	add_namespace OTHER
	add_veth "$OTHER" eth4 2
	silence "$OTHER" eth4 2
	start_sink "$OTHER" 1
	slow_down "$OTHER" eth4
	# Frequencies that differ, so that no two samplers keep step.
	ERR=$ERR.1 start_serve --netns "$RX" -F 1511 --listen 127.0.0.1:9001
	ERR=$ERR.2 start_serve --netns "$OTHER" -F 1801 --listen 127.0.0.1:9002
	cat >"$dir/prometheus.yml" <<-END
		scrape_configs:
		  - job_name: nettrace
		    scrape_interval: 500ms
		    static_configs: [{targets: ["127.0.0.1:9001", "127.0.0.1:9002"]}]
	END
	spawn ip netns exec "$RX" timeout "$LIFETIME" prometheus --config.file="$dir/prometheus.yml" \
		--storage.tsdb.path="$dir/data" --web.listen-address=127.0.0.1:9090 2>"$dir/log"

	start_trace -F 2203 -o "$RECORDING"
	use_load send_round "$TX" 0 10.0.1.2,10.0.2.2
	gather 6000 '^eth4[;@]'
	stop_trace
	wait_until gives "$SENT" query "sum(nettrace_interface_packets_total$ours)"
	assert "$(query "count(nettrace_interface_packets_total$ours)")" -eq 2
	cost=$(jq '[.interfaces[] | select(.name | test("^eth4(@nt'$$'-|$)"))] |
		(map(.cpu_ns) | add) / (map(.packets) | add) | round' "$RECORDING")
	served=$(query "1e9 * sum(nettrace_interface_cpu_seconds_total$ours) /
		sum(nettrace_interface_packets_total$ours)")
	# Each cost is turned back into samples, at the lowest rate that it may have come from.
	assert_alike "$SKEW" $((served * SENT * 1511 / 10 ** 9)) 1511 $((cost * SENT * 2203 / 10 ** 9)) 2203
}

# bats test_tags=readers
@test "promtool accepts the scrape configuration and the alerts, whose metrics all exist" {
	local name
	promtool check config "$REPO/packaging/prometheus.yml"
	grep -Eoh '\bnettrace_[a-z_]+_total' "$REPO"/{packaging/alerts.yml,docs/fleets.md} | sort -u >"$OUT"
	assert "$(wc -l <"$OUT")" -ge 5
	while read -r name; do
		grep -qazxF "$name" "$NETTRACE" || fail "the program has no metric $name"
	done <"$OUT"
}

# bats test_tags=readers
@test "pprof pulls a profile of as many seconds as it asks for, none of them before it asked" {
	local start
	need_pprof
	start_load "$TX" 0 10.0.1.2
	start_serve --iface eth4 -F 997
	# The end of this pull begins a period, which is still too young to end at the next request.
	get '/debug/pprof/profile?seconds=1' -f >/dev/null
	sleep 0.1
	start=${EPOCHREALTIME/./}
	HOME=$BATS_TEST_TMPDIR inside "$RX" "$BUILD/pprof" -top -cum "$URL/debug/pprof/profile?seconds=1" >"$OUT"
	assert_grep '^Duration: [0-9.]+s, Total samples = [0-9.]+m?s' "$OUT"
	assert_between "$(awk '$1 == "Duration:" { print int($2 * 1000) }' "$OUT")" 1000 \
		$(((${EPOCHREALTIME/./} - start) / 1000 + 10))
	assert_grep '100% +net_rx_action$' "$OUT"
	assert_grep ' ip_rcv$' "$OUT"
}

# labels_in QUERY: the keys of the labels in a pulled profile.
labels_in() {
	get "/debug/pprof/profile?seconds=1$1" -f >"$BATS_TEST_TMPDIR/pulled.pb.gz"
	pprof -tags "$BATS_TEST_TMPDIR/pulled.pb.gz" | sed -En 's/^ *([a-z]+): Total.*/\1/p' | sort | xargs
}

# bats test_tags=readers
@test "a pulled profile has every label, or only those that it asks for" {
	need_pprof
	start_load "$TX" 0 10.0.1.2
	start_serve --iface eth4 -F 997
	[[ $(labels_in '') == *cpu*interface*stage* ]]
	assert "$(labels_in "&labels=$(sed -En 's/.*"labels" = \["(.*)"\].*/\1/p' "$REPO/docs/fleets.md")")" = 'interface stage'
	assert "$(labels_in '&labels=')" = ''
	pprof -top "$BATS_TEST_TMPDIR/pulled.pb.gz" | grep ' net_rx_action$'
	assert "$(status_of '/debug/pprof/profile?labels=stage,stag')" = 400
	get '/debug/pprof/profile?labels=stag' | grep 'labels must be .* stage, time, interface'
}

@test "an interface's series go with it, and a hostile name stays one label" {
	start_serve -F 997
	load_hostile
	get /metrics | grep -F 'nettrace_interface_packets_total{interface="a\"b\\c{"} '
	ip -n "$RX" link delete "$HOSTILE"
	wait_until lacks_series 'interface="a'
}

@test "a named interface that is made anew is traced again, also beside a bridge" {
	ip -n "$RX" link add br0 type bridge
	start_serve --iface br0 --iface eth4 -F 997
	send_packets "$TX" 0 10.0.1.2 1000
	wait_until has_metric nettrace_interface_packets_total
	ip -n "$RX" link delete eth4
	wait_until lacks_series eth4
	add_veth "$RX" eth4 1
	start_load "$TX" 0 10.0.1.2
	wait_until has_metric 'nettrace_interface_cpu_seconds_total.interface="eth4"'
	assert_grep 'eth4 is back' "$ERR"
}

@test "a process has its CPU time by role, until it exits" {
	start_callchain "$BATS_TEST_TMPDIR/vmm"
	local pid=$!
	start_serve --pid "$pid" -F "$HZ"
	kill -s USR1 "$pid"
	wait "$pid"
	wait_until lacks_series 'vm="vmm"'
	# What it used since the last scrape is not lost.
	wait_until has_metric 'nettrace_vm_cpu_seconds_total.*role="other"'
	assert_served_time 'nettrace_vm_cpu_seconds_total.*role="main"' 150
}

@test "other methods, routes and seconds are refused" {
	start_serve
	assert "$(status_of /)" = 200
	assert "$(status_of /metrics -I)" = 200
	assert "$(status_of '/debug/pprof/profile?seconds=300' -I)" = 200
	assert "$(status_of /metrics -d x)" = 405
	assert "$(status_of /metrics -X DELETE)" = 405
	assert "$(status_of /../etc/passwd --path-as-is)" = 404
	for seconds in 0 301 -1 1.5 1e1 x '' 99999999999999999999; do
		assert "$(status_of "/debug/pprof/profile?seconds=$seconds")" = 400
	done
}

# connect COUNT SCRIPT: in the background, that many connections, on each of which, as descriptor
# $fd, SCRIPT is run. They then stay open.
connect() {
	local ready=$BATS_TEST_TMPDIR/connected-${#SPAWNED[@]}
	spawn ip netns exec "$RX" bash -c "trap '' PIPE
		for ((i = 0; i < $1; i++)); do exec {fd}<>/dev/tcp/127.0.0.1/9782; $2; done 2>/dev/null
		: >$ready; exec sleep $LIFETIME"
	wait_until test -e "$ready"
}

# Twenty clients, one of them stalled, beside malformed and oversized requests.
crowd() {
	local n clients=() others=()
	# shellcheck disable=SC2016 # The inner shell expands them.
	for n in 'printf "GET /metr" >&$fd' 'head -c 3000 /bin/sh >&$fd' \
		'printf "GET /%0100000d HTTP/1.1\r\n\r\n" 1 >&$fd' \
		'printf "GET / HTTP/1.1\r\nHost: a\r\nX: %0100000d\r\n\r\n" 1 >&$fd' \
		'printf "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 99999999999\r\n\r\nx" >&$fd'; do
		connect 1 "$n"
		others+=("$!")
	done
	for n in {1..19}; do
		if ((n % 2)); then
			get '/debug/pprof/profile?seconds=1' -f | gzip -dc | grep -ac net_rx_action
		else
			get /metrics -f | grep -c '^nettrace_build_info'
		fi >/dev/null 3>&- &
		clients+=("$!")
	done
	for n in "${clients[@]}"; do
		wait "$n"
	done
	stop "${others[@]}"
}

@test "twenty clients, one stalled, and bad requests leave it serving, with no descriptor lost" {
	local files
	start_load "$TX" 0 10.0.1.2 --rate 50000 --batch 16
	start_serve --iface eth4 -F 997
	files=$(open_files)
	crowd
	wait_until gives "$files" open_files
	assert "$(status_of /metrics)" = 200
	stop_trace TERM
}

# bats test_tags=memory
@test "and its memory stays flat" {
	local before
	start_load "$TX" 0 10.0.1.2 --rate 50000 --batch 16
	start_serve --iface eth4 -F 997
	crowd
	crowd
	before=$(resident_kb)
	for _ in 1 2 3 4; do
		crowd
	done
	assert_within 5 "$(resident_kb)" "$before"
}

@test "idle connections, however many, and pulls that were given up shut nobody out" {
	start_serve
	connect 200 :
	assert "$(status_of /metrics -m 5)" = 200
	stop "$!"

	# shellcheck disable=SC2016 # The inner shell expands it.
	connect 32 'printf "GET /debug/pprof/profile?seconds=300 HTTP/1.0\r\n\r\n" >&$fd'
	wait_until gives 503 status_of '/debug/pprof/profile?seconds=1'
	assert "$(status_of /metrics)" = 200
	stop "$!"
	wait_until gives 200 status_of '/debug/pprof/profile?seconds=1'
}

has_connections() {
	[[ $(inside "$RX" ss -Htn state established 'sport = 9782') ]]
}

@test "SIGTERM stops it without waiting for a pull, whose client is told" {
	start_serve
	status_of '/debug/pprof/profile?seconds=300' >"$BATS_TEST_TMPDIR/status" 3>&- &
	local client=$!
	wait_until has_connections
	assert "$(status_of /)" = 200
	stop_trace TERM
	wait "$client"
	assert "$(<"$BATS_TEST_TMPDIR/status")" = 503
}

@test "nor does a pull that arrives together with SIGTERM make it fail" {
	start_serve
	kill -s STOP "$TRACE_PID"
	status_of '/debug/pprof/profile?seconds=300' >/dev/null 3>&- &
	wait_until has_connections
	kill -s TERM "$TRACE_PID"
	kill -s CONT "$TRACE_PID"
	wait_trace
}

@test "--listen takes IPv6 and every address, warns off loopback, and refuses what it cannot have" {
	start_serve --listen '[::1]:0'
	refute_grep authentication "$ERR"
	assert "$(status_of /metrics)" = 200
	start_serve --listen :9782
	assert_grep 'warning: there is no authentication' "$ERR"
	assert "$(TRACE_NS=$TX URL=http://10.0.1.2:9782 status_of /metrics)" = 200

	OUT=$OUT.2 ERR=$ERR.2
	try_trace serve
	assert_refused 1 'cannot listen on 127.0.0.1:9782: Address already in use'
	for address in 9782 127.0.0.1 name:9782 127.0.0.1:65536 ::1:9782; do
		try_trace serve --listen "$address"
		assert_refused 2 "bad --listen '$address'"
	done
	try_trace serve -o x.svg
	assert_refused 2 'does not apply'
}
