# Completion for nettrace. It needs no other file.
# shellcheck shell=bash

# Offers the lines of stdin that start with $1. Names are untrusted, so nothing expands them.
_nettrace_offer() {
	local word
	while IFS= read -r word; do
		printf -v word %q "$word"
		[[ $word != "$1"* || $word == "''" ]] || COMPREPLY+=("${2-}$word")
	done
}

_nettrace_words() {
	local lead=
	[[ $1 != *,* ]] || lead=${1%,*},
	_nettrace_offer "${1##*,}" "$lead" < <(printf '%s\n' "${@:2}")
}

_nettrace_interfaces() {
	local i namespace=()
	for ((i = 1; i < COMP_CWORD - 1; i++)); do
		[[ ${COMP_WORDS[i]} != --netns ]] || namespace=(-n "${COMP_WORDS[i + 1]}")
	done
	ip "${namespace[@]}" -o link 2>/dev/null | sed -E 's/^[0-9]+: ([^:@]+).*/\1/'
}

# The name of each QEMU's guest, and of its executable.
_nettrace_vms() {
	local comm name i arguments
	for comm in /proc/[0-9]*/comm; do
		{ read -r name <"$comm" && [[ $name == qemu* || $name == kvm ]] &&
			mapfile -d '' arguments <"${comm%comm}cmdline"; } 2>/dev/null || continue
		((${#arguments[@]})) && echo "${arguments[0]##*/}"
		for ((i = 1; i < ${#arguments[@]} - 1; i++)); do
			[[ ${arguments[i]} == -name || ${arguments[i]} == --name ]] || continue
			name=,${arguments[i + 1]}
			[[ $name != *,guest=* ]] || name=,${name#*,guest=}
			name=${name#,}
			printf '%s\n' "${name%%,*}"
		done
	done
}

_nettrace_options() {
	local targets='--iface --netns --path --follow --virtio --pid --duration --frequency --measure'
	local capture='--cpu --slower-than --guest-symbols' filters='--event --by --focus --ignore'
	local output='--format --output --annotate --from --to'
	case $1 in
	top) echo "$targets $capture $filters" ;;
	serve) echo "$targets --listen" ;;
	report) echo "--iface --pid --measure $filters $output --callers --full" ;;
	diff) echo "--iface --pid --measure $filters $output --per" ;;
	check) ;;
	*) echo "$targets $capture --trigger --last $filters $output --callers --full" ;;
	esac
	echo --quiet --verbose --help --version
}

_nettrace() {
	local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} i options

	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		((i < COMP_CWORD - 1)) || _nettrace_offer "$word" < <(compgen -c -- "$word")
		compopt -o default 2>/dev/null
		return 0
	done
	# Bash splits --iface=eth4 in three.
	[[ $word != = ]] || word=
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}

	case $option in
	-i | --iface) _nettrace_offer "$word" < <(_nettrace_interfaces) ;;
	--netns) _nettrace_offer "$word" < <(ls /run/netns 2>/dev/null) ;;
	--path) _nettrace_words "$word" rx read tx all ;;
	-p | --pid) _nettrace_offer "$word" < <(_nettrace_vms | sort -u) ;;
	-m | --measure) _nettrace_words "$word" cpu calls requests latency drops delay wait irq polls retransmits all ;;
	-e | --event) _nettrace_words "$word" cpu-clock cycles instructions cache-misses branch-misses ;;
	--format) _nettrace_words "$word" folded text svg html pprof json diagnosis ;;
	--by)
		_nettrace_words "$word" cpu queue context comm pid tid path via stage chain rule container \
			service packet flow src dst proto sport dport vlan device type detail guest mtu timeouts \
			cgroup behind_kind behind_pid behind_comm qdisc data time lun op status
		;;
	--trigger) _nettrace_words "$word" cpu= drops= delay= ;;
	--per) _nettrace_words "$word" packet byte request second total ;;
	-o | --output | --guest-symbols) compopt -o default 2>/dev/null ;;
	-[dFC] | --duration | --frequency | --cpu | --slower-than | --listen) ;;
	--from | --to | --last | --focus | --ignore | --callers) ;;
	*)
		if [[ $word == -* ]]; then
			read -rd '' -a options < <(_nettrace_options "${COMP_WORDS[1]}")
			_nettrace_words "$word" "${options[@]}"
		elif ((COMP_CWORD == 1)); then
			_nettrace_words "$word" record diagnose top serve report diff check
		elif [[ ${COMP_WORDS[1]} == report || ${COMP_WORDS[1]} == diff ]]; then
			compopt -o default 2>/dev/null
		fi
		;;
	esac
	return 0
}

complete -F _nettrace nettrace
