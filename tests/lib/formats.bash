# Other people's readers of nettrace's formats.

export SAMPLE=$REPO/tests/data/version1.json

# report ARGUMENT..., compare ARGUMENT...: must succeed, with the result in $OUT.
report() {
	trace report "$@"
}

compare() {
	trace diff "$@"
}

# flamegraph FILE: draws it on stdout, and fails if a line is ignored.
flamegraph() {
	local log=$BATS_TEST_TMPDIR/flamegraph.log
	perl "$(command -v flamegraph.pl || echo /usr/share/perl5/Devel/NYTProf/flamegraph.pl)" \
		"$1" 2>"$log"
	refute_grep . "$log"
}

# Debian ships Google's pprof as source alone.
need_pprof() {
	local source=/usr/share/gocode
	[[ ! -x $BUILD/pprof ]] || return 0
	[[ -d $source/src/github.com/google/pprof ]] || skip "Google's pprof is not installed"
	GO111MODULE=off GOPATH=$source GOCACHE=$BUILD/go-cache \
		go build -o "$BUILD/pprof" github.com/google/pprof
}

# pprof ARGUMENT...: counting in samples.
pprof() {
	HOME=$BATS_TEST_TMPDIR "$BUILD/pprof" -symbolize=none -sample_index=samples \
		-nodefraction=0 "$@"
}

# browse SVG: runs the script on stdin in that picture, and prints what it passed to say().
browse() {
	local page=$BATS_TEST_TMPDIR/page.svg root=()
	((EUID)) || root=(--no-sandbox)
	{
		sed '$d' "$1"
		cat <<-'END'
			<desc id="said"/><script><![CDATA[
			const say = (...words) => element("said").append(`\nsaid: ${words.join(" ")}\n`);
		END
		cat
		echo ']]></script></svg>'
	} >"$page"
	HOME=$BATS_TEST_TMPDIR timeout 60 chromium --headless --disable-gpu --disable-quic \
		--no-first-run --disable-background-networking --disable-component-update \
		--disable-sync --user-data-dir="$(mktemp -d -p "$BATS_TEST_TMPDIR")" "${root[@]}" \
		--dump-dom "file://$page" 2>/dev/null 3>&- | sed -n 's/^said: //p'
}

need_chromium() {
	command -v chromium >/dev/null || skip "Chromium is not installed"
}
