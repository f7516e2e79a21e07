# shellcheck shell=bash
# The parts of scripts/bench on the tools' own time and memory, and on large outputs.
# shellcheck disable=SC2154 # scripts/bench sets $work.

start_traffic() {
	local load=(taskset -c 0 "$BUILD/tools/udpload")

	READ=1 start_sink
	ip netns exec "$SENDER" "${load[@]}" send 10.0.1.2 9000 --seconds 1000 >/dev/null &
}

# Each of these captures for so many seconds, and prints a line of `cost` for each of its steps.
cost_of_nettrace() {
	"$BUILD/bench/cost" "$1" "$work/folded" "${TRACE[@]}" --netns "$RECEIVER" --iface eth4
}

cost_of_perf() {
	"$BUILD/bench/cost" "$1" /dev/null "${PERF[@]}" -a -g -o "$work/perf.data"
	# shellcheck disable=SC2016 # The inner shell expands them.
	"$BUILD/bench/cost" 0 "$work/folded" sh -c \
		'perf script -i "$1" -F ip,sym | awk -f tests/bench/fold.awk' sh "$work/perf.data"
}

cost_of_bpftrace() {
	"$BUILD/bench/cost" "$1" "$work/stacks" "${BPFTRACE[@]}"
	"$BUILD/bench/cost" 0 "$work/folded" awk -f tests/bench/fold.awk "$work/stacks"
}

# cost_row TOOL SECONDS RUNS: the medians, each with the lowest and the highest.
cost_row() {
	local run column

	for ((run = 0; run < $3; run++)); do
		"cost_of_$1" "$2" 2>>"$work/log" | awk '
			{ wait += $1; cpu += $2; if ($3 > rss) rss = $3; maps += $4 }
			END { printf "%.3f %.3f %.1f %.1f ", wait, cpu, rss / 1024, maps / 1024 }'
		awk '{ sum += $NF } END { print sum + 0 }' "$work/folded"
	done >"$work/runs"
	printf '| %s | %s s ' "$1" "$2"
	for column in 1 2 3 4 5; do
		cut -d ' ' -f "$column" "$work/runs" | sort -n | awk '{ all[NR] = $1 } END {
			printf "| %s ", all[int((NR + 1) / 2)]
			if (all[1] != all[NR]) printf "(%s to %s) ", all[1], all[NR] }'
	done
	echo '|'
}

# cost_table SECONDS RUNS
cost_table() {
	local tool

	heading 'The tools themselves' Tool Capture 'To folded output, s' 'CPU, s' 'Resident, MiB' \
		'BPF maps, MiB' Samples
	start_traffic
	for tool in perf bpftrace nettrace; do
		cost_row "$tool" "$@"
	done
}

bench_cost() {
	cost_table 10 "$RUNS"
}

bench_growth() {
	cost_table 100 1
}

bench_render() {
	local stacks format

	heading 'Rendering a synthetic recording of 256 CPUs and 600 slices' 'Distinct stacks' Format 'Time, s' \
		'Resident, MiB'
	for stacks in 250000 1000000; do
		"$BUILD/tools/synthetic" "$stacks" 256 600 >"$work/synthetic.json"
		for format in text folded svg pprof; do
			"$BUILD/bench/cost" 0 "$work/rendered" "$NETTRACE" report -q --format "$format" \
				"$work/synthetic.json" | awk -v row="$stacks | $format" \
				'{ printf "| %s | %.1f | %.0f |\n", row, $1, $3 / 1024 }'
		done
	done
}

# page_row NAME PAGE: the medians of five. Each time ends when the next frame has been drawn.
page_row() {
	node tests/lib/browser.mjs "$(mktemp -d -p "$work")" <<-END
		const median = async (step) => {
			const times = [];

			for (let i = 0; i < 5; i++) {
				const start = performance.now();

				await step(i);
				times.push((performance.now() - start) / 1000);
			}
			return times.sort((a, b) => a - b)[2].toFixed(2);
		};
		const opening = await median(() => open("$2"));
		const dragging = await median((i) => drag("#timeline", 0.02 + i / 100, 0.95 - i / 100));

		say("| $1 |", ($(stat -c %s "$2") / 1e6).toFixed(2), "|", opening, "|", dragging, "|");
	END
}

bench_page() {
	heading 'The page in Chromium' Capture 'Size, MB' 'To open, s' 'To answer a drag, s'
	start_traffic
	"$NETTRACE" -q --netns "$RECEIVER" -d 10 -o "$work/plain.html" 2>>"$work/log"
	"$NETTRACE" diagnose -q --netns "$RECEIVER" -d 10 -o "$work/diagnosis.html" >/dev/null 2>>"$work/log" || (($? == 3))
	stop_jobs
	"$BUILD/tools/synthetic" 100000 256 600 | "$NETTRACE" report -q - -o "$work/synthetic.html"
	page_row '10 s of CPU time' "$work/plain.html"
	page_row "10 s of diagnose" "$work/diagnosis.html"
	page_row '100,000 stacks, 600 slices' "$work/synthetic.html"
}
