#!/usr/bin/env bats
# Servers that read their requests late, and readers that may.

load ../lib/common
load ../lib/incidents
load ../lib/sockets
load ../lib/cgroups

setup() {
	add_network
}

teardown() {
	stop_spawned
	delete_cgroups
	cleanup
}

# start_wrk CONNECTIONS
start_wrk() {
	spawn ip netns exec "$TX" taskset -c 0 wrk -t 1 -c "$1" -d "$LIFETIME" http://10.0.1.2/ >/dev/null
	wait_until has_tcp_number "$RX" bytes_received 1000
}

has_been_throttled() {
	(($(throttled_us web) >= $1))
}

# figure_ms ID NAME
figure_ms() {
	finding_member "$1" ".figures.$2 / 1e6 | round"
}

now_ms() {
	date +%s%3N
}

@test "reader-throttled names nginx, its cgroup and the quota" {
	start_nginx "$RX" 1 80
	start_wrk 16
	add_cgroup web 5000 100000
	join_cgroup web "$NGINX_PID"
	start_diagnose --iface eth4
	wait_until has_been_throttled $(($(throttled_us web) + 800000))
	stop_diagnose
	assert_first reader-throttled
	assert_says reader-throttled "^nginx \(pid $NGINX_PID\) .* tcp/80 .* [^ ]*$CGROUP_PATH/web has a quota of 0.05 CPUs"
	assert "$(figure_ms reader-throttled max_ns)" -ge 50
	refute_finding reader-stalled
}

@test "reader-starved names the hog" {
	local hog
	start_nginx "$RX" 1 80
	start_wrk 16
	cp "$(command -v bash)" "$BATS_TEST_TMPDIR/hog"
	start_diagnose --iface eth4
	# Its priority puts it ahead of the machine's other work, so it runs only during the capture.
	spawn nice -n -10 taskset -c 1 "$BATS_TEST_TMPDIR/hog" -c "while ((SECONDS < $LIFETIME)); do :; done"
	hog=$!
	wait_until has_run_for 1200 "$hog"
	signal_trace INT
	stop "$hog"
	wait_diagnose
	assert_first reader-starved
	assert_says reader-starved "^nginx \(pid $NGINX_PID\) .* tcp/80 .* behind hog "
	refute_finding reader-stalled
}

# A client that waits for no answer. redis may have read all the others' requests before it sleeps.
start_pinger() {
	# shellcheck disable=SC2016 # The client expands it.
	spawn ip netns exec "$TX" chrt -f 1 taskset -c 0 bash -c 'exec 5<>/dev/tcp/10.0.1.2/6379 6<> <(:)
		printf "CLIENT REPLY OFF\r\n" >&5
		while ((SECONDS < $0)) && printf "PING\r\n" >&5; do read -rt 0.005 -u 6; done' "$LIFETIME"
}

@test "reader-stalled finds one sleep of a busy redis, with its time, and not the nginx beside it" {
	local redis before after at
	start_nginx "$RX" 0 80
	spawn ip netns exec "$RX" taskset -c 1 redis-server --save '' --dir "$BATS_TEST_TMPDIR" \
		--protected-mode no --enable-debug-command yes >/dev/null
	redis=$!
	wait_until has_listener "$RX" 6379
	start_wrk 1
	spawn ip netns exec "$TX" nice -n -10 taskset -c 0 timeout "$LIFETIME" \
		redis-benchmark -h 10.0.1.2 -c 8 -l -q -t get &>/dev/null
	start_pinger
	start_diagnose --iface eth4
	wait_until has_run_for $(($(cpu_ms "$redis") + 200)) "$redis"
	before=$(now_ms)
	inside "$TX" redis-cli -h 10.0.1.2 debug sleep 0.1
	wait_until has_run_for $(($(cpu_ms "$redis") + 20)) "$redis"
	after=$(now_ms)
	wait_until has_run_for $(($(cpu_ms "$redis") + 100)) "$redis"
	stop_diagnose

	assert_first reader-stalled
	assert "$(finding_member reader-stalled .severity)" = problem
	assert_says reader-stalled "^redis-server \(pid $redis\) stalls: .* tcp/6379 .* asleep in .*debugCommand"
	refute_grep 'tcp/80|nginx|more service' <(finding_text reader-stalled)
	assert_between "$(figure_ms reader-stalled max_ns)" 80 $((after - before))
	# The figure is the start of a slice.
	at=$(jq .timeline.origin_ms "$RECORDING")
	assert_between $((at + $(figure_ms reader-stalled at_ns))) "$before" "$after"
}

@test "reader-stalled names the function of a handler that spins" {
	local log=$BATS_TEST_TMPDIR/waits
	spawn ip netns exec "$RX" nice -n -15 taskset -c 1 slowserver serve tcp 10.0.1.2 80 "$LIFETIME" >"$log"
	wait_until test -s "$log"
	start_diagnose --iface eth4
	use_load inside "$TX" slowserver ask tcp 10.0.1.2 80 2000 none 0
	gather 20 '^eth4;.*tcp_sendmsg'
	inside "$TX" slowserver ask tcp 10.0.1.2 80 3 spin 100
	stop_diagnose
	assert_first reader-stalled
	assert_says reader-stalled '^slowserver .* stalls: .* busy in planted_spin < handle_request'
}

# delay_is pausing|resuming
delay_is() {
	grep -qx "nettrace: $1 delay" "$ERR"
}

# start_redis PORT
start_redis() {
	spawn ip netns exec "$RX" nice -n -10 taskset -c 1 redis-server --port "$1" --save '' \
		--dir "$BATS_TEST_TMPDIR" --protected-mode no --enable-debug-command yes >/dev/null
	wait_until has_listener "$RX" "$1"
}

# bats test_tags=slow
@test "reader-stalled finds a stall while delay is paused" {
	local redis
	start_redis 6379
	redis=$!
	start_pinger
	# A reader that sleeps in the same system call and on the same CPU, and spends their stacks.
	spawn ip netns exec "$RX" taskset -c 1 redis-cli -r -1 -i 0.002 ping >/dev/null
	NETTRACE_PAUSE_DELAY=1 start_diagnose --iface eth4 -v
	wait_until delay_is pausing
	inside "$TX" redis-cli -h 10.0.1.2 debug sleep 0.2
	wait_until has_run_for $(($(cpu_ms "$redis") + 2)) "$redis"
	stop_diagnose
	assert_says reader-stalled "^redis-server \(pid $redis\) stalls: .* asleep in .*debugCommand.* in which -m delay ran"
	assert "$("$NETTRACE" report -q -m delay --by data --format folded "$RECORDING" |
		samples 'data:probed].*\[asleep].*debugCommand' -)" -ge 150000
	assert_grep "Not checked: .*waits between delay's turns" <(tr -s ' \n' ' ' <"$OUT")
}

# bats test_tags=slow
@test "a stall is found on a connection that was made while delay is paused" {
	local log=$BATS_TEST_TMPDIR/waits
	spawn ip netns exec "$RX" nice -n -15 taskset -c 1 slowserver serve tcp 10.0.1.2 80 "$LIFETIME" >"$log"
	wait_until test -s "$log"
	NETTRACE_PAUSE_DELAY=1 start_diagnose --iface eth4 -v
	inside "$TX" slowserver ask tcp 10.0.1.2 80 50 none 0
	inside "$TX" slowserver ask tcp 10.0.1.2 80 50 none 0
	wait_until delay_is pausing
	inside "$TX" slowserver ask tcp 10.0.1.2 80 3 spin 100
	stop_diagnose
	assert "$("$NETTRACE" report -q -m delay --by data --format folded "$RECORDING" |
		samples 'data:probed].*planted_spin' -)" -ge 50000
}

# bats test_tags=slow
@test "a stall in a pause is not blamed on another connection's process" {
	# shellcheck disable=SC2016 # Perl and the client expand them.
	local server='$listener = IO::Socket::INET->new(Listen => 5, LocalPort => 80);
		while ($peer = $listener->accept) {
			next if fork;
			select undef, undef, undef, 0.3;
			print $peer scalar <$peer>;
			sleep 3;
			exit;
		}' client='exec 5<>/dev/tcp/10.0.1.2/80; echo ping >&5; read -ru 5; sleep 0.1'
	spawn ip netns exec "$RX" perl -MIO::Socket::INET -e "$server"
	wait_until has_listener "$RX" 80
	NETTRACE_PAUSE_DELAY=1 start_diagnose --iface eth4 -v
	inside "$TX" bash -c "$client"
	wait_until delay_is pausing
	inside "$TX" bash -c "$client"
	stop_diagnose
	"$NETTRACE" report -q -m delay --by data --format folded "$RECORDING" >"$OUT"
	assert_samples 150000 'data:probed]'
	refute_grep 'data:probed].*\[(asleep|busy)]' "$OUT"
}

# bats test_tags=slow
@test "a wait lasts through a pause of delay only if its data is still unread" {
	local port servers=()
	for port in 6379 6380; do
		start_redis "$port"
		servers+=("$!")
	done
	# Each client is served once, and sends its second request when it is told to.
	for port in 6379 6380; do
		# shellcheck disable=SC2016 # The client expands it.
		spawn ip netns exec "$TX" bash -c 'exec 5<>"/dev/tcp/10.0.1.2/$0"; echo PING >&5; read -ru 5
			touch "$1/$0"; until [[ -e $1/go ]]; do sleep 0.01; done
			echo PING >&5; read -ru 5; touch "$1/$0.read"; exec sleep "$2"' "$port" "$BATS_TEST_TMPDIR" "$LIFETIME"
		wait_until test -e "$BATS_TEST_TMPDIR/$port"
	done
	kill -s STOP "${servers[@]}"
	NETTRACE_PAUSE_DELAY=1 start_diagnose --iface eth4 -v
	touch "$BATS_TEST_TMPDIR/go"
	wait_until delay_is pausing
	kill -s CONT "${servers[0]}"
	wait_until delay_is resuming
	kill -s CONT "${servers[1]}"
	wait_until test -e "$BATS_TEST_TMPDIR/6380.read"
	stop_diagnose
	assert "$(slow_us tcp/6379)" -eq 0
	assert "$(slow_us tcp/6380)" -ge 3700000
}

# slow_us SERVICE: the time of its slow waits.
slow_us() {
	"$NETTRACE" report -q -m delay --by service --format folded "$RECORDING" | samples "service:$1]" -
}

@test "a log shipper that polls, and a client that leaves an answer unread, are no problem" {
	local shipper
	start_sockload "$RX" read-slowly 10.0.1.2 514 200
	start_nginx "$TX" 0 80
	start_diagnose --iface eth4
	spawn ip netns exec "$TX" bash -c 'for i in {1..80}; do echo line; sleep 0.01; done >/dev/tcp/10.0.1.2/514'
	shipper=$!
	inside "$RX" bash -c 'exec 5<>/dev/tcp/10.0.1.1/80; for i in {1..50}; do
		printf "GET / HTTP/1.1\r\nHost: a\r\n\r\n" >&5; ((i < 50)) || sleep 0.2; read -rd k <&5; done'
	wait "$shipper"
	stop_diagnose
	assert "$(slow_us tcp/514)" -ge 100000
	assert "$(slow_us tcp/80)" -ge 100000
	assert_no_problem
	refute_finding reader-stalled
}
