# shellcheck shell=bash
# The parts of scripts/bench on how much tracing slows a VM's requests.
# shellcheck disable=SC2154 # scripts/bench sets $work.

# The guest stops by itself after a minute.
bench_qemu() {
	local qemu

	heading "Slowdown in percent of QEMU's disk reads" Load Requests/s Control \
		'perf, DWARF' 'perf, frame pointers' nettrace 'nettrace over DWARF'
	cp "$BUILD/programs/diskload.img" "$work/disk"
	truncate -s 1M "$work/disk"
	qemu-system-x86_64 -accel tcg -m 16 -nodefaults -display none -device isa-debug-exit \
		-debugcon "file:$work/console" -machine memory-backend=ram -object iothread,id=io \
		-object "memory-backend-file,id=ram,size=16M,share=on,mem-path=$work/memory" \
		-drive "if=none,id=disk,format=raw,file=$work/disk" \
		-device virtio-blk-pci,drive=disk,iothread=io,addr=4,disable-modern=on,queue-size=256 \
		2>>"$work/log" &
	qemu=$!
	until [[ -s $work/console ]]; do
		kill -0 "$qemu" && sleep 0.1
	done
	ROUNDS=$((ROUNDS > 180 ? 180 : ROUNDS)) paired_row 'virtio-blk' guest "$work/memory" \
		dwarf "$(switched "${PERF[@]}" -a --call-graph dwarf -o "$work/dwarf.data")" \
		perf "$(switched "${PERF[@]}" -a -g -o "$work/perf.data")" \
		nettrace "$(switched "${TRACE[@]}" --pid "$qemu")"
}

# ringload_ns MEASURES: what a request takes it, on one CPU, once all the hooks are in.
ringload_ns() {
	local load
	: >"$work/ringload"
	taskset -c 1 "$work/ringload.bin" 400000 1000 >"$work/ringload" &
	load=$!
	until [[ -s $work/ringload ]]; do
		sleep 0.05
	done
	# shellcheck disable=SC2016 # The inner shell expands them.
	"${TRACE[@]}" --pid "$load" -m "$1" -- sh -c 'kill -USR1 "$0"; tail --pid "$0" -s 0.1 -f /dev/null' \
		"$load" >/dev/null 2>>"$work/log"
	tail -n 1 "$work/ringload"
}

# build_ringload [PROTECTION]: each function starts with a push, which the kernel emulates. With
# "full", endbr64 comes first, as on Ubuntu.
build_ringload() {
	cc -D_GNU_SOURCE -O2 -fno-omit-frame-pointer -fno-shrink-wrap -fstack-protector-all -fcf-protection="${1:-none}" \
		-o "$work/ringload.bin" tests/tools/ringload.c
}

ringload_runs() {
	local run
	for ((run = 0; run < RUNS; run++)); do
		ringload_ns "$1"
	done | xargs
}

bench_requests() {
	local measures

	build_ringload
	heading "ns a request of ringload's" Options 'Each run'
	for measures in cpu requests latency requests,latency calls; do
		echo "| \`-m $measures\` | $(ringload_runs "$measures") |"
	done
	build_ringload full
	echo "| \`-m requests,latency\`, with \`endbr64\` | $(ringload_runs requests,latency) |"
}

# among_vmms COUNT: prints the ns that a request takes one of so many traced VMMs, and the ms from
# SIGINT to nettrace's exit.
among_vmms() {
	local pids=() i tracer stopped

	: >"$work/ready"
	: >"$work/tracing"
	for ((i = 0; i < $1; i++)); do
		taskset -c 1 "$work/ringload.bin" 300000 1000 >>"$work/ready" &
		pids+=("$!")
	done
	until (($(wc -l <"$work/ready") == $1)); do
		sleep 0.05
	done
	# This keeps the capture going after a lone VMM has exited.
	sleep 60 &
	env --default-signal=INT "$NETTRACE" -d 0 "${pids[@]/#/--pid=}" --pid "$!" -m requests,latency \
		>/dev/null 2>"$work/tracing" &
	tracer=$!
	until grep -q '^nettrace: tracing' "$work/tracing"; do
		kill -0 "$tracer" && sleep 0.05
	done
	kill -USR1 "${pids[0]}"
	wait "${pids[0]}"
	stopped=${EPOCHREALTIME/./}
	kill -INT "$tracer"
	wait "$tracer"
	echo "$(tail -n 1 "$work/ready") $(((${EPOCHREALTIME/./} - stopped) / 1000))"
	stop_jobs
}

# The counts take turns, so that a change in the machine's speed meets them alike.
bench_vmms() {
	local run count

	build_ringload
	heading 'One busy VMM among many, with -m requests,latency' VMMs 'ns a request, each run' 'ms to stop, each run'
	for ((run = 0; run < RUNS; run++)); do
		for count in 1 100; do
			among_vmms "$count" >>"$work/vmms-$count"
		done
	done
	for count in 1 100; do
		echo "| $count | $(cut -d ' ' -f 1 "$work/vmms-$count" | xargs) | $(cut -d ' ' -f 2 "$work/vmms-$count" | xargs) |"
	done
}
