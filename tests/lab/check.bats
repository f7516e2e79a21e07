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
	local end socket ram vmalloc
	start_trace --iface lo --path all
	use_load perl -e 'rand for 1 .. 1e5'
	load_until limit
	end=$(limit)
	stop_trace
	# With 0, these files have hashes in place of addresses.
	sysctl -qw kernel.kptr_restrict=1
	socket=$(awk 'NR == 2 { print $1 }' /proc/net/netlink)
	vmalloc=$(cut -d - -f 1 /proc/vmallocinfo | sort | sed -n 1p)
	sysctl -qw kernel.kptr_restrict=0
	ram=$(grep -oP '\w+(?= : System RAM)' /proc/iomem | tail -n 1)
	assert $((0x$socket + 0x$ram + (1 << 30))) -le $((end))
	assert $((end)) -le $((vmalloc))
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
