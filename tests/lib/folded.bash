# Sums over folded stacks. A REGEX is POSIX extended, and sees the stack without its count.
# FILE defaults to $OUT, the last trace's stdout.

# samples [REGEX [FILE]]: the samples in the stacks that match.
samples() {
	REGEX=${1:-.} awk '{ count = $NF; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["REGEX"] { sum += count }
		END { print sum + 0 }' "${2:-$OUT}"
}

# matching REGEX [FILE]: the stacks that match, with their counts.
matching() {
	REGEX=$1 awk '{ line = $0; sub(/ [0-9]+$/, "") }
		$0 ~ ENVIRON["REGEX"] { print line }' "${2:-$OUT}"
}

# share PART WHOLE [FILE]: of the samples that match WHOLE, the percentage that also match PART,
# rounded down.
share() {
	local whole
	whole=$(samples "$2" "${3:-$OUT}")
	echo $((whole ? 100 * $(matching "$2" "${3:-$OUT}" | samples "$1" -) / whole : 0))
}

# roots [FILE]: the distinct first frames, sorted, on one line.
roots() {
	cut -d ';' -f 1 "${1:-$OUT}" | sort -u | paste -s -d ' '
}

# assert_samples MINIMUM REGEX [FILE]
assert_samples() {
	local count
	count=$(samples "$2" "${3:-$OUT}")
	((count >= $1)) || fail "$count samples match $2, expected at least $1"
}

# assert_share PERCENT PART WHOLE [FILE]: at least 200 samples match WHOLE, so that a share means
# something, and at least PERCENT of them match PART.
assert_share() {
	local file=${4:-$OUT} part whole
	assert_samples 200 "$3" "$file" || return
	whole=$(samples "$3" "$file")
	part=$(matching "$3" "$file" | samples "$2" -)
	echo "$part of the $whole samples with $3 match $2"
	((100 * part >= $1 * whole)) && return
	matching "$3" "$file" | grep -Ev -- "$2" | heaviest
	fail "expected at least $1%"
}

# heaviest: the ten largest of the stacks on stdin.
heaviest() {
	awk '{ print $NF, $0 }' | sort -rn | cut -d ' ' -f 2- | sed -n 1,10p
}
