#!/usr/bin/env bats
# The tests' own checks fail when they should.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# assert_outcome PASSED 'BODY': of a test with that body, as scripts/test would run it.
assert_outcome() {
	# bats would take the word for a test of this file.
	local at=@
	cat >inner.bats <<-END
		load '$REPO/tests/lib/common'
		${at}test inner {
			$2
		}
	END
	# shellcheck disable=SC2016 # The inner shell expands them.
	env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" bash -c \
		'. "$0/scripts/lib/tap.sh"; suite inner bats --tap inner.bats; summarise' "$REPO" \
		>log 2>&1 3>&- || true
	assert "$(tail -n 1 log)" = "$1 passed, $((1 - $1)) failed, 0 skipped"
}

@test "a crash, a hang or a sanitizer's report fails a test that overlooks it" {
	local body
	assert_outcome 1 'capture sh -c "exit 1"'
	while read -r body; do
		assert_outcome 0 "$body"
	done <<-'END'
		sh -c 'exit 99'
		must sh -c 'exit 99'
		capture sh -c 'ulimit -c 0; kill -s ABRT $$'; capture true
		spawn sh -c 'exit 99'; wait_until has_exited $!
		spawn sh -c 'trap "" TERM; : >deaf; exec sleep 20'; wait_until test -e deaf; WAIT_SECONDS=0
		capture sh -c 'echo "==7==ERROR: AddressSanitizer: heap-use-after-free" >&2'
		echo 'main.c:1:2: runtime error: signed integer overflow' >&2; false
	END
}

@test "an expectation that fails, or that is never checked, fails its test" {
	assert_outcome 1 'expect assert "a b" = "a b"; check_expected'
	assert_outcome 0 'expect assert 1 -eq 2; expect true; check_expected'
	assert_outcome 0 'expect true'
}

@test "a load runs until its samples are there, and fails at its deadline" {
	: >"$OUT.peek"
	use_load eval "echo 'eth4;ip_rcv 70' >>$OUT.peek"
	gather 200 ip_rcv
	assert "$(samples . "$OUT.peek")" -eq 210
	echo '[unknown];ip_rcv 10' >>"$OUT.peek"
	outlast_unknown 1 ip_rcv
	assert "$(samples . "$OUT.peek")" -eq 1060
	WAIT_SECONDS=0 run -1 gather 1 ip6_input
}

# exact_fewest SAMPLES PERCENT: by the binomial distribution's terms, each worked out by itself.
exact_fewest() {
	perl -MPOSIX=lgamma -e '($n, $p) = ($ARGV[0], $ARGV[1] / 100); $k = -1;
		$k++, $sum += exp(lgamma($n + 1) - lgamma($k + 1) - lgamma($n - $k + 1) +
			$k * log($p) + ($n - $k) * log(1 - $p)) while $sum <= 1e-5;
		print $k' "$@"
}

@test "a share's bound is the count under which chance falls once in 100,000" {
	local samples percent
	for samples in 1 20 200 500 4000 100000; do
		for percent in 1 10 50 72 95 99; do
			assert "$(fewest "$samples" "$percent / 100")" -eq "$(exact_fewest "$samples" "$percent")"
		done
	done
	assert "$(fewest 500 1)" -eq 500
	assert "$(fewest 500 0)" -eq 0
}

@test "a share of no samples, or of too few, is no pass" {
	echo 'eth4;ip_rcv 199' >"$OUT"
	run -1 assert_share 99 eth4 ip_rcv
	run -1 assert_rare 1 eth5 ip6_input
	run -1 assert_not_below 3 0 "$HZ" 0 "$PERF_HZ"
	run -1 assert_visible 0 100 0
}

@test "a count must lie between what perf saw and what the kernel counted" {
	assert_visible 8049 8053 8022
	assert_visible 100 100 120
	run -1 assert_visible 8021 8053 8022
	run -1 assert_visible 8054 8053 8022
}

@test "assert_owner sees a tenth of the samples lost, and a twentieth under another root" {
	echo "net_rx_action;ip_rcv $((12000 * PERF_HZ / HZ))" >"$OUT.perf"
	echo 'eth4;net_rx_action;ip_rcv 12000' >"$OUT"
	assert_owner eth4 "$IPV4"
	echo '[unknown];net_rx_action;ip_rcv 600' >>"$OUT"
	run -1 assert_owner eth4 "$IPV4"
	echo 'eth4;net_rx_action;ip_rcv 10800' >"$OUT"
	run -1 assert_owner eth4 "$IPV4"
	rm "$OUT.perf"
	run -1 assert_owner eth4 "$IPV4"
}

@test "the soak fails if memory grows by 2% in any later minute, or descriptors leak" {
	# shellcheck source=scripts/lib/growth.sh
	source "$REPO/scripts/lib/growth.sh"
	printf '%s\n' '9 7' '100 3' '10 5' >readings
	assert "$(sum_up readings)" = '10 3'
	printf '%s\n' '4 500 9 1000 9' '5 1000 9 1000 9' '6 1019 9 990 19' >minutes
	is_flat 5 minutes a b
	run -1 is_flat 4 minutes a b
	run -1 is_flat 3 minutes a b
	run -1 is_flat 5 <(cat minutes && printf '%s\n' '7 1000 9 1020 9' '8 1000 9 1000 9') a b
	run -1 is_flat 5 <(cat minutes && echo '7 1000 20 1000 9') a b
}

@test "the soak reads the losses of every measure and period, and refuses what has none to read" {
	# shellcheck source=scripts/lib/losses.sh
	source "$REPO/scripts/lib/losses.sh"
	printf 'nettrace: %s\n' 'the sampler took 9 stacks' 'loss: drops nested 2' \
		'the sampler took 9 stacks' 'loss: drops nested 3' 'the sampler took 9 stacks' >log
	assert "$(logged_losses log)" = 'drops nested 5'
	printf 'nettrace_losses_total{measure="%s",cause="map_full"} %s\n' cpu 0 polls 7 >metrics
	assert "$(served_losses metrics)" = 'polls map_full 7'
	run -1 logged_losses metrics
	run -1 served_losses log
}
