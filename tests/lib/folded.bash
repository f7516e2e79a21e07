# Sums over folded stacks. A REGEX is POSIX extended, and sees the stack without its count.
# FILE defaults to $OUT, the last trace's stdout.

# Frames that only one protocol's receive path has, whatever nettrace takes their owner to be.
export IPV4=';(ip_[a-z_]*(rcv|input|deliver)|udp_rcv|inet_gro_receive)'
export IPV6=';(ip6|ipv6|udpv6)_[a-z_]*(rcv|input|deliver|receive)'

# samples [REGEX [FILE]]: the samples in the stacks that match.
samples() {
	REGEX=${1:-.} awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["REGEX"] { sum += count }
		END { print sum + 0 }' "${2:-$OUT}"
}

# matching REGEX [FILE]: the stacks that match, with their counts.
matching() {
	REGEX=$1 awk '{ line = $0; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["REGEX"] { print line }' "${2:-$OUT}"
}

# share PART WHOLE [FILE]: of the samples that match WHOLE, the percentage that also match PART,
# rounded down. With no such samples there is none, so that no comparison holds.
share() {
	local whole
	whole=$(samples "$2" "${3:-$OUT}")
	((whole)) || fail "no samples match $2" || return
	echo $((100 * $(matching "$2" "${3:-$OUT}" | samples "$1" -) / whole))
}

# roots [FILE]: the distinct first frames, sorted, on one line.
roots() {
	cut -d ';' -f 1 "${1:-$OUT}" | sort -u | paste -s -d ' '
}

# assert_samples MINIMUM REGEX [FILE]
assert_samples() {
	local count
	count=$(samples "$2" "${3:-$OUT}")
	((count >= $1)) || fail "$count samples match $2, expected at least $1"
}

# assert_share PERCENT PART WHOLE [FILE]: at least 200 samples match WHOLE, so that a share means
# something, and at least PERCENT of them match PART, but for chance.
assert_share() {
	local file=${4:-$OUT} part whole
	assert_samples 200 "$3" "$file" || return
	whole=$(samples "$3" "$file")
	part=$(matching "$3" "$file" | samples "$2" -)
	echo "$part of the $whole samples with $3 match $2"
	assert_percent "$1" "$part" "$whole" && return
	matching "$3" "$file" | grep -Ev -- "$2" | heaviest
	false
}

# assert_rare PERCENT PART WHOLE [FILE]: as assert_share, but at most PERCENT match PART.
assert_rare() {
	local file=${4:-$OUT} part whole
	assert_samples 200 "$3" "$file" || return
	whole=$(samples "$3" "$file")
	part=$(matching "$3" "$file" | samples "$2" -)
	echo "$part of the $whole samples with $3 match $2, and $1% may"
	assert_percent $((100 - $1)) $((whole - part)) "$whole"
}

# assert_owner ROOT REGEX [OTHER-ROOT]: ROOT has 99% of the samples that match, and as many as perf
# found. Only roots that the test's own traffic could end up under count for the share, since the
# machine may have other traffic.
assert_owner() {
	assert_share 99 "^$1;" "^($1|${3:-$1}|\\[shared]|\\[unknown])(;.*)?$2" || return
	assert_none_lost "^$1(;.*)?$2" "$2"
}

# assert_time PERCENT REGEX MILLISECONDS: the samples that match stand for that much CPU time.
assert_time() {
	assert_alike "$1" "$(samples "$2")" "$HZ" $((1000 * $3)) 1e6
}

# without_thunks: $OUT, less the samples in a thunk whose caller has no name. A retpoline overwrites
# its return address with the call's target, which the unwinder then takes for the caller.
without_thunks() {
	grep -Ev ';\[kernel];[a-z0-9_]*(_thunk|retpoline|srso_)[a-z0-9_]* [0-9]+$' "$OUT"
}

# heaviest: the ten largest of the stacks on stdin.
heaviest() {
	awk '{ print $NF, $0 }' | sort -rn | cut -d ' ' -f 2- | sed -n 1,10p
}

# assert_folded: $OUT is well formed, and flamegraph.pl finds every sample in it.
assert_folded() {
	local svg=$BATS_TEST_TMPDIR/graph.svg log=$BATS_TEST_TMPDIR/graph.log total
	assert_samples 200 .
	assert "$(grep -Evc '^[^;#][^;]*(;[^;]+)+ [1-9][0-9]*$' "$OUT")" -eq 0
	refute_grep '[[:cntrl:]]' "$OUT"
	iconv -f UTF-8 -t UTF-8 "$OUT" >/dev/null
	sed -E 's/ [0-9]+$//' "$OUT" | sort --check --unique

	perl "$(command -v flamegraph.pl || echo /usr/share/perl5/Devel/NYTProf/flamegraph.pl)" \
		"$OUT" >"$svg" 2>"$log"
	refute_grep . "$log"
	total=$(sed -En 's/.*<title>all \(([0-9,]+) samples.*/\1/p' "$svg")
	assert "${total//,/}" -eq "$(samples .)"
}

# dropped_for REASON: a REGEX for the end of such a drop's stack. Before Linux 5.18 the kernel gives
# no reason, or not these, so the function that dropped it must tell.
dropped_for() {
	local -A places=([NETFILTER_DROP]=nf_hook_slow [NO_SOCKET]=__udp4_lib_rcv
		[SOCKET_RCVBUFF]='udp(v6)?_queue_rcv_one_skb')
	if is_linux 5.18; then
		echo "\\[drop:$1]\$"
	else
		echo "${places[$1]};\\[drop:[^;]*\$"
	fi
}
