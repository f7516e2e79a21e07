# Processes whose stacks are known, from tests/programs/. A bats file loads this after common.

PROGRAMS=$BUILD/programs
TMP=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}
WAITING=()

# libc's frames differ between its versions, so they are matched loosely and counted exactly.
SOME='([^;]+;)*'
START="_start;__libc_start_main;${SOME}main"
SORT="run_chain;${SOME}qsort(_r)?;${SOME}compare"
PLUGIN='plugin_enter;plugin_inlined;plugin_hidden'
SIGNAL="(raise|gsignal);${SOME}on_signal;spin"
# An interrupt or a system call on top.
KERNEL='(;(asm_|entry_|irq|common_interrupt|ret_from|error_|sync_regs|__irqentry).*)?$'
export CHAIN="$START;$SORT;$PLUGIN;$SIGNAL$KERNEL"

needs_unwinder() {
	needs_x86 "the unwinder"
	needs_linux 5.15 "the unwinder"
}

# start_waiting COMMAND...: a command that ends up running `stacks`, with its pid in $!.
start_waiting() {
	local log=$TMP/stacks-${#SPAWNED[@]}
	spawn "$@" >"$log"
	WAITING+=("$!")
	wait_until test -s "$log"
}

# start_stacks NAME MODE [ARGUMENT...]: run $TMP/NAME, which is `stacks` unless it exists already.
start_stacks() {
	[[ -e $TMP/$1 ]] || cp "$PROGRAMS/stacks" "$TMP/$1"
	start_waiting "$TMP/$1" "${@:2}"
}

# trace_stacks [ARGUMENT...]: those that wait do their work, and exit, during the capture. With
# LATE=1, they are told when nettrace has found their library.
trace_stacks() {
	local pid
	start_trace -F "$HZ" "${WAITING[@]/#/--pid=}" "$@"
	kill -s USR1 "${WAITING[@]}"
	if [[ ${LATE-} ]]; then
		gather 1 ';run_late;plugin_spin$'
		kill -s PROF "${WAITING[@]}"
	fi
	for pid in "${WAITING[@]}"; do
		wait "$pid"
	done
	WAITING=()
	wait_trace
}

# assert_stack ROOT REGEX: 99% of all of ROOT's samples are this, from the first user frame on.
# Its exit is other work, and in the lab a slow one: it closes files on 9p.
assert_stack() {
	grep -v ';do_exit[; ]' "$OUT" >"$OUT.alive"
	OUT=$OUT.alive assert_share 99 "^$1;\\[(main|other)];$2" "^$1;"
}

# unnamed FILE FUNCTION [SHOWN-AS]: a regex for the frame that FUNCTION is once FILE is stripped.
unnamed() {
	local address
	address=$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')
	printf '\\[%s\\+0x%x]' "${3:-${1##*/}}" "0x${address:?no $2 in $1}"
}

# start_qemu NAME [WRAPPER...]: its guest keeps an I/O thread busy. Its pid is in $!.
# $DRIVE may give other options for its disk, up to the last "=" before the file name.
# $GUEST may name another boot sector of tests/programs/.
start_qemu() {
	cp "$PROGRAMS/${GUEST:-diskload}.img" "$TMP/$1.img"
	truncate -s 1M "$TMP/$1.img"
	spawn "${@:2}" qemu-system-x86_64 -name "$1,debug-threads=on" -accel tcg -m 16 \
		-nodefaults -display none -debugcon "file:$TMP/$1.console" -device isa-debug-exit \
		-object iothread,id=io -object throttle-group,id=limits,x-iops-total=100000000 \
		-drive "if=none,id=disk,${DRIVE:-format=raw,file}=$TMP/$1.img" \
		-device virtio-blk-pci,id=root,drive=disk,iothread=io,addr=4,disable-modern=on,queue-size=256
	wait_until test -s "$TMP/$1.console"
}

# bundles: the rows in each of the arrays that hold the running nettrace's tables.
bundles() {
	local outer id
	outer=$(cat "/proc/$TRACE_PID/fdinfo/"* 2>/dev/null | awk '/^map_id:/ { print $2 }' | sort -u)
	outer=$(bpftool -j map show | jq --argjson own "[$(paste -s -d , <<<"$outer")]" \
		'.[] | select(.name == "nt_bundles" and (.id | IN($own[]))) | .id')
	for id in $(bpftool -j map dump id "$outer" | jq -r '.[].value | select(type == "array") |
		"0x" + (reverse | map(ltrimstr("0x")) | join(""))'); do
		bpftool -j map show id $((id)) | jq .max_entries
	done
}
