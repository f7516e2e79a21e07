#!/usr/bin/env bats
# What is tried first on each kernel. What `nettrace check` prints stays in the log.
# bats file_tags=kernel

load lab

@test "the lab has the sysctls and the retpolines that its command line asks for" {
	local word words
	read -ra words </proc/cmdline
	for word in "${words[@]}"; do
		case $word in
		sysctl.*) word=${word#*.} && assert "$(sysctl -n "${word%=*}")" = "${word#*=}" ;;
		spectre_v2=*) assert_grep Retpolines /sys/devices/system/cpu/vulnerabilities/spectre_v2 ;;
		esac
	done
	assert "$(uname -r)" = "$(ls "$LAB_KERNEL/lib/modules")"
}

@test "check finds all that tracing an interface takes, and a PMU only where there is one" {
	local feature
	trace check
	sed 's/^/# /' "$OUT" >&3
	for feature in BTF sampler tracepoints 'function hooks' uprobes; do
		assert_grep "^ok +$feature " "$OUT"
	done
	assert_grep "^$(is_x86 && echo missing || echo ok) +PMU " "$OUT"
}

# limit: where the running nettrace takes the direct map to end, once a sample has set that.
limit() {
	bpftool map dump name nettrace.bss | grep -oP '"direct_map_end": \K[1-9]\d*'
}

# A search that stopped short would miss some sockets and packets, by where they happen to lie.
@test "searches reach past the end of RAM, and stop before the vmalloc area" {
	local end type address physical size ram=0 vmalloc=0
	start_trace --iface lo --path all
	use_load perl -e 'rand for 1 .. 1e5'
	load_until limit
	end=$(limit)
	stop_trace
	while read -r type _ address physical size _; do
		[[ $type == LOAD ]] || continue
		if ((physical != -1 && address < end)); then
			((ram && ram > address + size)) || ram=$((address + size))
		elif ((size >> 40)); then
			((vmalloc && vmalloc < address)) || vmalloc=$((address))
		fi
	done < <(readelf -lW /proc/kcore)
	assert "$ram" -ne 0
	assert $((ram + (1 << 30))) -le $((end))
	assert "$vmalloc" -ne 0
	assert $((end)) -le "$vmalloc"
}

# The verifier skips the code of an option that is off, so one that it refuses shows only here.
@test "the verifier takes the programs of each option" {
	local options
	is_realtime || modprobe -a "${GUEST_MODULES[@]}"
	while read -ra options; do
		trace "${options[@]}" -d 0.1
	done <<-END
		--iface lo
		--iface lo --slower-than 1ms
		--by flow,container,service,chain,queue --follow --iface lo --path all -m all
		--virtio --by detail -m all
		--pid $$ -m cpu,requests,latency --slower-than 1ms
		diagnose --last 5s
	END
}
