# shellcheck shell=bash
# What the parts of scripts/bench share: tables, paired bursts and a sink.
# shellcheck disable=SC2154 # scripts/bench sets $work.

heading() {
	local title=$1
	shift

	printf '\n%s\n\n' "$title"
	printf '| %s ' "$@" && echo '|'
	printf '|---%.0s' "$@" && echo '|'
}

# switched COMMAND...: as a line for `paired` to run.
switched() {
	printf 'exec env LD_PRELOAD=%q' "$(realpath "$BUILD/bench/switch.so")"
	printf ' %q' "$@"
	printf ' >/dev/null 2>>%q' "$work/log"
}

# paired_row TITLE LOAD WHERE {NAME COMMAND}...: the last tracer is also held against the first.
paired_row() {
	ip netns exec "$SENDER" "$BUILD/bench/paired" "$ROUNDS" "${@:2}" | awk -v title="$1" '
		function figure(at) { return sprintf("%.1f (%.1f to %.1f)", $at, $(at + 1), $(at + 2)) }
		$1 == "rate" { printf "| %s | %.0fk%s%s |\n", title, $2 / 1000, row, (NR > 3 ? over : "") }
		{ row = row " | " figure(2); over = " | " figure(5) }'
}

# start_sink: it is stopped, so that a packet's whole cost is on the sender's CPU and is steady.
start_sink() {
	ip netns exec "$RECEIVER" taskset -c 1 "$BUILD/tools/udpload" sink 9000 --seconds 3000 >/dev/null &
	until [[ $(ip netns exec "$RECEIVER" ss -Hlun) ]]; do
		sleep 0.05
	done
	[[ ${READ-} ]] || kill -STOP $!
}
