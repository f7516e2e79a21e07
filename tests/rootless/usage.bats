#!/usr/bin/env bats
# Wrong usage gets one message that names its cause, and status 2.

load ../lib/common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "a bad number is a usage error that quotes it" {
	local option value
	while read -r option value; do
		try_trace "$option" "$value"
		assert_refused 2 "$value"
	done <<-END
		-d abc
		-d -1
		-d 5x
		-d nan
		-d 99999999999999999999
		-F 0
		-F 9.5
		-F 12abc
		-F 99999999999999999999
		-C 3-1
		-C 0,,1
		-C x
	END
}

@test "a command that follows an option is told to come first" {
	try_trace -q diagnose
	assert_refused 2 "'diagnose'.* before the options"
}

@test "a bad option or word is a usage error that quotes it" {
	local option value
	while read -r option value; do
		try_trace "$option" ${value:+"$value"}
		assert_refused 2 "${value:-$option}"
	done <<-END
		--frobnicate
		frobnicate
		--iface
		--by colour
		--event sunrise
		--format papyrus
		--focus a{2,1
	END
}

@test "a regular expression that would take gigabytes, the stack or ages is refused" {
	local regex cause
	echo 'a;b 1' >in.folded
	while read -r regex cause; do
		capture prlimit --cpu=5 "$NETTRACE" report --ignore "$regex" in.folded
		assert_refused 2 "$cause"
	done <<-END
		(a*)*\\1b back-reference
		$(printf '(%.0s' {1..33})a 32 deep
		$(printf '(%.0s' {1..30000})a 10000 characters
		(((a{100}){100}){100}){100} 2000 characters
	END
}

@test "--format with several -o is a usage error" {
	try_trace --format folded -o one.folded -o two.folded
	assert_refused 2 '--format'
}
