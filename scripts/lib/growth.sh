# shellcheck shell=bash
# Whether the processes of a long run grow.

# Percent.
MAX_GROWTH=2
# A server that is first seen late keeps its files open. A leak of one for each VM passes this in
# four minutes.
MAX_MORE_FILES=10

# sum_up FILE: each line has pairs of KiB and descriptors. Prints the median KiB, since one reading
# depends on what the process does at that moment, and the fewest descriptors, which leaves out the
# files of traced processes that come and go.
sum_up() {
	local column

	for column in $(seq "$(awk '{ print NF; exit }' "$1")"); do
		cut -d ' ' -f "$column" "$1" | sort -n |
			awk -v is_median=$((column % 2)) '{ all[NR] = $1 } END { print all[is_median ? int((NR + 1) / 2) : 1] }'
	done | paste -sd ' '
}

# is_flat MINUTE FILE NAME...: each line of FILE has a minute, and then the KiB and the descriptors of
# each NAME. Prints the most that each has grown in any minute after MINUTE.
is_flat() {
	awk -v first="$1" -v names="${*:3}" -v most="$MAX_GROWTH" -v most_files="$MAX_MORE_FILES" '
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
				grew = grew || growth >= most || files > most_files
			}
			exit grew
		}' "$2"
}
