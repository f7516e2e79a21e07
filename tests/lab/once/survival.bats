#!/usr/bin/env bats
# A VM is none the worse for being traced.

load ../lab

LANES=2
CYCLES=50

teardown() {
	cleanup
	guest_idle web1
}

# cycle N: every fifth puts uprobes in QEMU, and every third ends in SIGKILL.
cycle() {
	local measures=cpu
	local OUT=$BATS_TEST_TMPDIR/stdout-$1 ERR=$BATS_TEST_TMPDIR/stderr-$1

	(($1 % 5)) || measures=requests
	(($1 % 10)) || measures=calls
	: >"$ERR"
	spawn "$NETTRACE" -d 60 -F 97 --pid "$QEMU" -m "$measures" >"$OUT" 2>"$ERR"
	TRACE_PID=$!
	# wait_until would fork so often as to starve what it waits for.
	until [[ $(<"$ERR") == *tracing* ]] || has_exited "$TRACE_PID"; do sleep 0.3; done
	assert_grep '^nettrace: tracing' "$ERR"
	if (($1 % 3)); then
		kill -s INT "$TRACE_PID"
		wait "$TRACE_PID"
	else
		kill -s KILL "$TRACE_PID"
		wait "$TRACE_PID" || assert $? -eq 137
	fi
}

lane() {
	local n
	for ((n = $1; n <= CYCLES; n += LANES)); do
		cycle "$n"
	done
}

nothing_is_attached() {
	[[ $(bpftool prog show) != *' name nt_'* ]]
}

@test "a VM's I/O never fails in 50 cycles of attaching and detaching, with SIGKILLs among them" {
	local lanes=() n rounds
	need_guests web1
	QEMU=$(guest_pid web1)
	# The pauses leave nettrace most of the CPUs. A step that fails ends the loop for good.
	# shellcheck disable=SC2016 # The guest expands it.
	guest_run web1 'rm -f /stop /result; (n=0
		while [ ! -e /stop ] && [ $n -lt 3000 ]; do
			guestload read 10 /dev/vda && ping -c 1 -W 30 $HOST && sleep 0.2 || exit
			n=$((n + 1))
		done; echo $n >/result) >/dev/null &'

	for ((n = 1; n <= LANES; n++)); do
		lane "$n" 3>&- &
		lanes+=("$!")
	done
	for n in "${lanes[@]}"; do
		wait "$n"
	done

	guest_run web1 'touch /stop'
	wait_until guest_run web1 'test -s /result'
	rounds=$(guest_run web1 'cat /result')
	echo "$rounds rounds of I/O"
	assert "$rounds" -ge "$CYCLES"
	wait_until nothing_is_attached
}
