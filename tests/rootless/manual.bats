#!/usr/bin/env bats
# --help, the man page, the completion and the docs say the same.

load ../lib/common
load ../lib/completion

MAN=$REPO/packaging/nettrace.8
COMMANDS=(record diagnose top serve report diff check)

long_options() {
	grep -Eo -- '--[a-z][a-z-]+' | sort -u
}

@test "--help, the man page, the completion and the page on use list the same options" {
	local command help=$BATS_TEST_TMPDIR/help
	"$NETTRACE" --help | long_options >"$help"
	assert "$(wc -l <"$help")" -ge 20
	mandoc -T ascii "$MAN" | sed 's/.\x08//g' | grep -E '^ +-' | long_options | diff "$help" -
	for command in "${COMMANDS[@]}"; do
		offered "$command" --
	done | long_options | diff "$help" -
	grep '^| `-' "$REPO/docs/use.md" | long_options | diff "$help" -

	"$NETTRACE" --help | grep -Eo -- '-[a-zA-Z], --[a-z]+' | sort >"$help"
	assert "$(wc -l <"$help")" -ge 10
	mandoc -T ascii "$MAN" | sed 's/.\x08//g' | grep -Eo -- '-[a-zA-Z], --[a-z]+' | sort | diff "$help" -
	mandoc -T lint -W warning "$MAN"
}

@test "each command is offered just the options that it takes" {
	local command option takes
	assert "$(offered '' | xargs)" = "${COMMANDS[*]}"
	for command in "${COMMANDS[@]}"; do
		takes=$("$NETTRACE" --help | long_options | while read -r option; do
			"$NETTRACE" "$command" "$option" --help --help 2>&1 | grep -q 'does not apply' ||
				echo "$option"
		done)
		assert "$(offered "$command" -- | sort)" = "$takes"
	done
}

@test "the program, the changelog and the DaemonSet's image have one version" {
	local version
	version=$(grep -m 1 -Po '^## \K[0-9].*' "$REPO/CHANGELOG.md")
	assert "$("$NETTRACE" --version)" = "nettrace $version"
	assert_grep "image: localhost/nettrace:$version\$" "$REPO/packaging/daemonset.yml"
}

@test "every link in the README and the docs leads somewhere" {
	local page link count=0
	for page in "$REPO"/{README,CHANGELOG}.md "$REPO"/docs/*.md; do
		while read -r link; do
			[[ $link != '#'* ]] || link=${page##*/}$link
			[[ -e ${page%/*}/${link%#*} ]] || fail "$page links to $link"
			[[ $link != *'#'* ]] || sed -n 's/^#\+ //p' "${page%/*}/${link%#*}" |
				tr 'A-Z ' 'a-z-' | tr -d "',.?\`" | grep -qxe "${link#*#}" || fail "$page links to $link"
			count=$((count + 1))
		done < <(grep -Po ']\(\K[^):]+(?=\))' "$page")
	done
	assert "$count" -ge 20
}
