#!/usr/bin/env bats
# --format html: its data, and the page in a browser.

load ../lib/common
load ../lib/formats

STORED=$REPO/tests/data/stored

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# page_data PAGE FILTER...: jq on its data.
page_data() {
	sed -n '/^<script type="application\/json"/ { n; p }' "$1" | jq -r "${@:2}"
}

# drive: runs the steps on stdin, as tests/lib/browser.mjs describes them.
drive() {
	timeout 300 node "$REPO/tests/lib/browser.mjs" "$(mktemp -d -p "$BATS_TEST_TMPDIR")" 3>&-
}

need_driver() {
	need_chromium
	command -v node >/dev/null || skip "Node.js is not installed"
}

# Six seconds of UDP on eth4, with a burst in netfilter from 3.3 s to 3.6 s. Its socket drops packets
# from 4 s to 5 s.
spike() {
	jq '.duration_s = 6 | .timeline.end_ns = 6e9 |
		.frames += [{ name: "[drop:SOCKET_RCVBUFF]", kind: "marker" }] |
		.interfaces[0] += { packets: (60 * 100 + 1770), bytes: null, slices: { packets: [range(60) | ., 100 + .] } } |
		.profiles[0].stacks[0] += { slices: [range(60) | ., 5 + . % 2], value: 330, labels: { cpu: 0 } } |
		.profiles[0].stacks[1] += { slices: [33, 90, 34, 80, 35, 70], value: 240, labels: { cpu: 1 } } |
		.profiles[1].stacks += [{ root: "eth4", frames: [0, 4], slices: [range(40; 50) | ., 30], value: 300 }] |
		.facts = [{ of: "interface", subject: "eth4", name: "namespace", kind: "setting", text: "host" }] + ([
			{ name: "sockets", kind: "level", value: 1 }, { name: "drops", kind: "rise", value: 300 }] |
			map(. + ({ item: "udp/53" }, { item: "udp/5", value: 1 }) + { of: "namespace", subject: "host" }))
		' "$REPO/tests/data/times.json"
}

# wanted_figures REPORT: a pattern for the page's text for each of the first subject's totals and stages,
# and for each function and each row of drops.
wanted_figures() {
	awk 'function plain(text) { gsub(/[][.]/, "\\\\&", text); return text }
		/^[^ ].*: .* CPUs, .* samples$/ && !subjects++ {
			count = split(substr($0, index($0, ": ") + 2), figures, ", ")
			for (i = 1; i <= count; i++)
				print " " plain(figures[i])
		}
		$1 == "stage" && $2 == "share" && subjects == 1 { table = "stages"; next }
		$1 == "self" { table = "functions"; next }
		/^receive drops:/ { table = "drops"; next }
		table == "stages" && $2 ~ /%$/ { print "^stages " $1 " " plain($2) " (.* )?" plain($3) "( |$)"; next }
		table == "functions" && NF == 3 { print "^functions " plain($3 " " $1 " " $2) " "; next }
		table == "drops" && $3 == "in" { print "^drops " $2 " in " plain($4) " .* " $5 " " plain($6) "$"; next }
		{ table = "" }' "$1"
}

assert_said() {
	local pattern
	while IFS= read -r pattern; do
		assert_grep "$pattern" said
	done <"$1"
}

@test "a page's stacks are those of folded output, for every measure" {
	local measure
	report "$STORED/0.2.0-vm.json" -o page.html
	for measure in cpu latency wait; do
		# shellcheck disable=SC2016 # They are jq's variables.
		page_data page.html --arg name "$measure" '. as $page | .nodes as $nodes |
			def stack: $page.strings[$nodes.name[.]] as $name |
				if $nodes.up[.] > 0 then (. - $nodes.up[.] | stack) + ";" + $name else $name end;
			.measures[] | select(.name == $name).rows | [.node, .value] | transpose | group_by(.[0])[] |
			"\(.[0][0] | stack) \(map(.[1]) | add)"' | sort | diff - <(sort "$STORED/0.2.0-vm.$measure.folded")
	done
}

@test "a page takes a disk's failure for no request, kick or interrupt" {
	jq '(.frames | length) as $frame | .frames += [{ name: "[failure]", kind: "marker" }] |
		(.profiles[] | select(.measure == "requests").stacks) |= . + [.[0] + { frames: [$frame], value: 7, slices: [0, 7] }]
		' "$STORED/0.2.0-vm.json" >failed.json
	report failed.json -m requests -o page.html
	assert "$(page_data page.html -c '.measures[0].rows | [.request, .value] | transpose | group_by(.[0]) | map(map(.[1]) | add)')" = \
		"$(jq -c '.vms[0].requests | [7, .vmm + .vhost, .kicks, .interrupts]' failed.json)"
}

@test "a page says that drops share their stacks, if they do" {
	spike >exact.json
	jq '.profiles[1].sample_count = 10' exact.json >shared.json
	report exact.json -o exact.html
	report shared.json -o shared.html
	assert "$(page_data exact.html '[.measures[].note | length] | add')" -eq 0
	page_data shared.html '.measures[] | select(.name == "drops").note' >note
	assert_grep '^Some drops share the stacks of others' note
}

@test "a page's script and style cannot end their elements early" {
	report "$SAMPLE" -o page.html
	assert "$(grep -Eio '<!--|</?(script|style)' page.html | xargs)" = \
		'<style </style <script </script <script </script'
}

# bats test_tags=readers
@test "in a browser, a click on a finding shows its time, its stacks and its facts" {
	need_driver
	spike >spike.json
	report spike.json -o page.html
	drive >said <<-'END'
		await open("page.html");
		const headings = await texts(".finding b");
		for (const heading of ["Socket buffers overflow:", "The work comes and goes:"]) {
			await click(`.finding:nth-of-type(${headings.indexOf(heading) + 2}) > button`);
			say(await texts("#range .chip"), "|", await inPage(() => document.querySelector("#measure").value),
				"|", await texts("#filters .chip"), "|", await texts("#legend button"));
			for (const row of await texts(".evidence tbody tr")) say(row);
		}
	END
	diff - said <<-'END'
		4.0 s to 5.0 s | drops | reason: SOCKET_RCVBUFF | udp 100.0%
		sockets 1 level host udp/53
		drops +300 rise host udp/53
		3.3 s to 3.6 s | cpu |  | netfilter 93.4%,udp 6.6%
	END
}

# bats test_tags=readers
@test "in a browser, a dragged range has the figures of the report on that range" {
	local seconds from to file
	need_driver
	spike >spike.json
	while read -r seconds from to file; do
		report "$file" -o page.html
		drive >said <<-END
			await open("page.html");
			await drag("#timeline", ($from + 0.05) / $seconds, ($to - 0.05) / $seconds);
			say(await texts("#range .chip"));
			say(...(await texts("#tiles .tile")));
			for (const tab of await inPage(() => [...document.querySelectorAll("#tabs button")].map((tab) => tab.dataset.tab))) {
				await click(\`#tabs [data-tab=\${tab}]\`);
				for (const row of await texts("#table tbody tr")) say(tab, row);
			}
		END
		assert_grep "^$from s to $to s\$" said
		report --from "$from" --to "$to" "$file"
		wanted_figures "$OUT" >wanted
		assert "$(wc -l <wanted)" -ge 7
		assert_said wanted
	done <<-END
		6 3.4 4.3 spike.json
		0.637 0.2 0.5 $STORED/0.2.0-node.json
		5.996 1.3 4.8 $STORED/0.2.0-vm.json
	END
}

# bats test_tags=readers
@test "in a browser, a search and another measure are kept by a reload and by a link" {
	need_driver
	spike >spike.json
	report spike.json -o page.html
	drive >said <<-'END'
		const show = async (step) => say(step, "|", await texts("#range .chip"), "|", await texts("#matched"),
			"|", await texts("#table tbody tr"));

		await open("page.html");
		await drag("#timeline", 3.45 / 6, 4.25 / 6);
		await press("/");
		await type("^nft_");
		await show("search");
		await choose("#measure", "drops");
		await show("measure");
		await reload();
		await show("reload");
		const link = await fragment();
		await open("page.html");
		await show("fresh");
		await inPage(() => document.querySelector("#timeline").focus());
		await press("ArrowRight");
		await press("ArrowRight", true);
		say("keys", await fragment());
		await open("page.html", link);
		await show("link");
	END
	diff - said <<-'END'
		search | 3.4 s to 4.3 s | Matched: 75.4% | nft_do_chain 75.4% 75.4% 0.17
		measure | 3.4 s to 4.3 s | Matched: 0.0% | SOCKET_RCVBUFF in udp_rcv eth4 100.0% 90 100/s
		reload | 3.4 s to 4.3 s | Matched: 0.0% | SOCKET_RCVBUFF in udp_rcv eth4 100.0% 90 100/s
		fresh |  |  | udp_rcv 57.9% 57.9% 0.055,nft_do_chain 42.1% 42.1% 0.040
		keys #from=0&to=0.2
		link | 3.4 s to 4.3 s | Matched: 0.0% | SOCKET_RCVBUFF in udp_rcv eth4 100.0% 90 100/s
	END
}

# bats test_tags=readers
@test "in a browser, keys walk and zoom the flame graph, upright, split and inverted" {
	need_driver
	spike >spike.json
	report spike.json -o page.html
	drive >said <<-'END'
		const walk = async (...keys) => {
			await inPage(() => document.querySelector("#graph").focus());
			for (const key of keys) await press(key);
			say(await texts("#detail"));
		};

		await open("page.html");
		await walk("ArrowDown", "ArrowDown");
		await drag("#timeline", 3.35 / 6, 3.55 / 6);
		await choose("#split", "cpu");
		await walk("ArrowDown", "ArrowDown", "Enter");
		await reload();
		await walk();
		await click("#invert");
		await walk("ArrowDown", "ArrowLeft", "ArrowDown");
	END
	diff - said <<-'END'
		udp_rcv 57.9%, 0.055 CPUs, 330 samples, udp
		[cpu:1] 93.4%, 0.80 CPUs, 240 samples
		[cpu:1] 93.4%, 0.80 CPUs, 240 samples
		udp_rcv 6.6%, 0.057 CPUs, 17 samples, udp
	END
}

# bats test_tags=readers
@test "in a browser, hostile names stay text, and the page can load nothing" {
	local evil=$'</title></script><!--<script>owned=1</script><img src=x onerror=owned=1>"\\\'&lt;'
	need_driver
	spike | jq --arg evil "$evil" '.host.name = "h" | .profiles[0].stacks[].labels.comm = "c" |
		(.frames[0, 1].name, .host.name, .target.name, .interfaces[].name, .facts[].text?,
		(.facts[] | select(.of == "interface").subject), (.. | .root?, .comm?) | strings) |= $evil + .' >evil.json
	cp evil.json "${evil//\//}"
	report --by comm evil.json -o page.html
	compare --by comm evil.json "${evil//\//}" -o diff.html
	report evil.json -o own.svg
	drive >said <<-'END'
		for (const file of ["page.html", "diff.html"]) {
			await open(file, "#search=%3Cimg+src%3Dx%3E&zoom=%3Cimg+src%3Dx%3E&where=comm%3D%3Cimg+src%3Dx%3E");
			await open(file);
			for (const selector of ["#tabs button", ".finding > button"]) {
				for (let i = 0; i < (await texts(selector)).length; i++)
					await inPage((selector, i) => document.querySelectorAll(selector)[i].click(), selector, i);
			}
			await click("#tabs [data-tab=stages]");
			await click("#graph");
			say(await inPage(() => [window.owned, document.scripts.length, document.images.length].map(String)));
			await open(file, "#tab=functions");
			say((await texts("#table td.name")).find((name) => name.endsWith("udp_rcv")));
		}
		say(faults.length, await inPage(() => new Promise((done) => {
			const image = new Image();

			document.addEventListener("securitypolicyviolation", (event) => done(event.violatedDirective));
			image.onload = () => done("loaded");
			image.src = "own.svg";
		})));
		faults.length = 0;
	END
	printf '%s\n' undefined,2,0 "${evil}udp_rcv" undefined,2,0 "${evil}udp_rcv" '0 img-src' | diff - said
}

# bats test_tags=readers
@test "in a browser, a diff has the verdicts of the text" {
	need_driver
	printf 'a;%s\n' 'udp_rcv 1000' 'nft_do_chain 3000' 'ip_rcv 1000' >before
	printf 'a;%s\n' 'udp_rcv 3000' 'nft_do_chain 1000' 'ip_rcv 1010' >after
	compare before after -o diff.html -o diff.txt
	drive >said <<-'END'
		await open("diff.html");
		for (const row of await texts("#table tbody tr")) say(row);
	END
	assert "$(awk '{ print $NF }' said | sort | xargs)" = 'cheaper dearer noise'
	awk '/^  (udp_rcv|nft_do_chain|ip_rcv) / { $1 = $1; print }' diff.txt | diff - said
	# shellcheck disable=SC2016 # They are jq's variables.
	assert "$(page_data diff.html '. as $page | .diff | .upright, .inverted | [.nodes.name, .verdict] |
		transpose | map("\($page.strings[.[0]]):\(.[1])") | sort | join(",")' | xargs)" = \
		'a:0,ip_rcv:0,nft_do_chain:-1,udp_rcv:1 a:-1,a:0,a:1,ip_rcv:0,nft_do_chain:-1,udp_rcv:1'
}

# bats test_tags=readers
@test "in a browser, a page past its size has the heaviest stacks, says so, and keeps its sums" {
	need_driver
	# Each stack has 250 frames of its own, so 2,000 of them fill the tree.
	jq -c '.frames += [range(2100) | { name: "f\(.)", kind: "kernel" }] | del(.profiles[1]) |
		.profiles[0].stacks = [range(2100) | { root: "eth4", frames: ([4 + .] + [range(249) as $_ | . % 2]),
			slices: [. % 10, 1 + .], value: (1 + .) }]' "$REPO/tests/data/times.json" >large.json
	report large.json -o page.html
	assert_grep 'warning: the page keeps the 2000 heaviest of the 2100 stacks of cpu' "$ERR"
	drive >said <<-'END'
		await open("page.html", "#from=0.2&to=0.5&search=%5E(f99%7Cf102%7Cf92%7C.merged.)%24");
		say(await texts("#warnings li"));
		say(...(await texts("#tiles .tile")));
		say(await texts("#table td.name"));
		await click("#tabs [data-tab=stages]");
		for (const row of await texts("#table tbody tr")) say("stages", row);
	END
	assert_grep 'keeps the 2000 heaviest of the 2100 stacks' said
	assert_grep '^\[merged\],f102$' said
	report --from 0.2 --to 0.5 large.json
	wanted_figures "$OUT" | grep -v '^^functions' >wanted
	assert "$(wc -l <wanted)" -ge 4
	assert_said wanted
}
