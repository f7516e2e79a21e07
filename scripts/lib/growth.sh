# shellcheck shell=bash
# Whether the processes of a long run grow.

# Percent.
MAX_GROWTH=2

# medians FILE: of each column. One reading would depend on what the process does at that moment.
medians() {
	local column

	for column in $(seq "$(awk '{ print NF; exit }' "$1")"); do
		cut -d ' ' -f "$column" "$1" | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
	done | paste -sd ' '
}

# is_flat MINUTE FILE NAME...: each line of FILE has a minute, and then the KiB and the descriptors of
# each NAME. Prints the most that each has grown in any minute after MINUTE. A server may have one
# more client at a time, and so one more descriptor.
is_flat() {
	awk -v first="$1" -v names="${*:3}" -v most="$MAX_GROWTH" '
		$1 == first { split($0, before) }
		$1 >= first { for (i = 2; i <= NF; i++) if ($i > peak[i]) peak[i] = $i }
		END {
			for (n = 1; n <= split(names, name); n++) {
				if (!before[2 * n])
					exit 1
				growth = 100 * (peak[2 * n] - before[2 * n]) / before[2 * n]
				files = peak[2 * n + 1] - before[2 * n + 1]
				printf "%s: %.1f%% more memory and %d more descriptors, at most, than in minute %d\n",
					name[n], growth, files, first
				grew = grew || growth >= most || files > 1
			}
			exit grew
		}' "$2"
}
