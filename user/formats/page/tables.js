// The tables under the flame graph, and their tabs.
"use strict";

/** @typedef {{id: string, title: string, content: () => Child[]}} Tab */

const PERCENTILE_COLUMNS = ["p50", "p99", "max"].map((name) => ({ name, spell: spellTime }));

/** @type {(name: string, whole: number) => Column} */
const shareColumn = (name, whole) => ({ name, whole, spell: (value) => spellShare(value, whole) });

/**
 * Columns that each spell the same value.
 * @type {(sums: Sums) => Column[]}
 */
function valueColumns(sums) {
	const { measure, total, ranNs } = sums;
	const columns = [shareColumn("share", total)];
	const subjects = sumBy(sums, (row) => measure.rows.subject[row]);
	const cost =
		subjects.length === 1 &&
		costColumn(sums, data.subjects[subjects[0][0]].workload, total);

	columns.push({
		name: valueUnit(sums) || "time",
		spell: (value) => spellValue(sums, value),
	});
	if (valueUnit(sums) === "CPUs") columns.push({ name: measure.unit });
	if (measure.shownAs === "count" && ranNs)
		columns.push({ name: "rate", spell: (value) => spellRate(value, ranNs) });
	return cost ? [...columns, cost] : columns;
}

/** @type {(sums: Sums) => Sheet} */
function functionSheet(sums) {
	const { up, name, kind } = data.nodes;
	const { values, measure } = sums;
	const [selves, totals] = [0, 1].map(() => new Float64Array(data.strings.length));
	// A recursive function adds to its total once for each row.
	const lastRow = new Int32Array(totals.length).fill(-1);
	const matches = matcher(state.search);
	/** @type {[string, number, number, number][]} */
	const rows = [];

	for (let row = 0; row < values.length; row++) {
		if (!values[row]) continue;
		const self = measure.rows.self[row];

		selves[self] += values[row];
		totals[self] += values[row];
		lastRow[self] = row;
		for (let node = measure.rows.node[row]; up[node]; node -= up[node]) {
			if (kind[node] !== NODE_FUNCTION || lastRow[name[node]] === row) continue;
			lastRow[name[node]] = row;
			totals[name[node]] += values[row];
		}
	}
	totals.forEach((total, id) => {
		if (total && matches(data.strings[id]))
			rows.push([data.strings[id], selves[id], total, selves[id]]);
	});
	return {
		columns: [
			{ name: "function" },
			shareColumn("self", sums.total),
			shareColumn("total", sums.total),
			{
				name: `${valueUnit(sums) || "time"} (self)`,
				spell: (value) => spellValue(sums, value),
			},
		],
		rows: rows.sort((a, b) => b[1] - a[1] || b[2] - a[2] || (a[0] < b[0] ? -1 : 1)),
		note: state.search && "Only the functions that match the search are listed.",
		pick: (picked) => {
			const search = `^${picked.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;

			update({ search: search === state.search ? "" : search });
			byId("stacks").scrollIntoView();
		},
	};
}

/** @type {(sums: Sums, label: string) => Sheet} */
function labelSheet(sums, label) {
	const columns = valueColumns(sums);
	const groups = sumBy(sums, labelReader(sums.measure, label));

	return {
		columns: [{ name: label }, ...columns],
		rows: groups.map(([name, value]) => [name, ...columns.map(() => value)]),
		note: groups.some(([name]) => name === UNKNOWN)
			? `${UNKNOWN} is what has no ${label}.`
			: "",
		pick: (value) => toggleFilter(label, value),
	};
}

/** @type {(sums: Sums) => Sheet} */
const stageSheet = (sums) => ({
	...labelSheet(sums, "stage"),
	icon: (stage) => swatch(data.stages.find(({ name }) => name === stage)?.colour ?? ""),
});

/** @type {(sums: Sums, labels: string[]) => Sheet} */
function chosenLabelSheet(sums, labels) {
	const wishes = [state.label, ...state.by, "service", "flow", "reason", "exit", "comm"];
	const label = wishes.find((wish) => labels.includes(wish)) ?? labels[0];
	const keys = labels.map((each) => {
		const choose = () => update({ label: each, sort: "" });

		return aria(
			button(`label ${each}`, choose, ".key", each),
			"pressed",
			each === label,
		);
	});

	return { ...labelSheet(sums, label), tools: fill(make("div.choices"), keys) };
}

/**
 * Groups rows by their names in several columns, and counts each group's durations by bucket.
 * @typedef {{names: string[], sums: number[], buckets: Map<number, number>}} Group
 * @type {(groups: Map<string, Group>, sums: Sums, namesOf: (row: number) => string[],
 *	sumOf: (row: number) => number) => Map<string, Group>}
 */
function addToGroups(groups, { measure, values }, namesOf, sumOf) {
	values.forEach((value, row) => {
		if (!value) return;
		const names = namesOf(row);
		const key = names.join("\n");
		const group = groups.get(key) ?? { names, sums: [0, 0, 0, 0], buckets: new Map() };
		const ns = Number(data.strings[measure.rows.labels.duration?.[row]]);

		groups.set(key, group);
		group.sums[sumOf(row)] += value;
		if (ns >= 0) group.buckets.set(ns, (group.buckets.get(ns) ?? 0) + value);
	});
	return groups;
}

/**
 * The rows of the report's table for this measure.
 * @type {(sums: Sums) => Sheet}
 */
function groupSheet(sums) {
	const { rows, groupHeading, shownAs, note } = sums.measure;
	const columns = valueColumns(sums);
	const isHistogram = shownAs === "count" && "duration" in rows.labels;
	/** @type {(row: number) => string[]} */
	const namesOf = (row) => [
		data.strings[rows.group?.[row] ?? -1],
		data.subjects[rows.subject[row]].name,
	];
	const groups = [...addToGroups(new Map(), sums, namesOf, () => 0).values()];

	return {
		columns: [
			{ name: groupHeading },
			{ name: "of" },
			...columns,
			...(isHistogram ? PERCENTILE_COLUMNS : []),
		],
		rows: groups
			.sort((a, b) => b.sums[0] - a.sums[0])
			.map(({ names, sums: [value], buckets }) => [
				...names,
				...columns.map(() => value),
				...(isHistogram ? percentiles(buckets) : []),
			]),
		note: isHistogram
			? `Times are the starts of their buckets, so up to a sixteenth too low. ${note}`
			: note,
	};
}

/** @returns {Sheet} */
function subjectSheet() {
	const all = data.measures.map(sumsOf).filter(({ total }) => total);
	const totals = all.map(
		(sums) => new Map(sumBy(sums, (row) => sums.measure.rows.subject[row])),
	);
	const present = new Set(totals.flatMap((bySubject) => [...bySubject.keys()]));
	const cpu = all.findIndex(({ measure }) => measure.name === "cpu");
	const rows = [...present].map((index) => {
		const { name, kind, note, workload } = data.subjects[index];
		const samples = totals[cpu]?.get(index) ?? 0;
		const cost = cpu >= 0 && costColumn(all[cpu], workload, samples);
		/** @type {(Cell | number)[]} */
		const figures = [
			spellWork(workload) ? [spellWork(workload), workDone(workload)] : NaN,
			cost ? [`${cost.spell(samples)} ${cost.name}`, cost.factor * samples] : NaN,
		];

		return [
			name,
			[kind, note].filter(Boolean).join("; "),
			...figures,
			...totals.map((by) => by.get(index) ?? 0),
		];
	});

	return {
		columns: [
			...["name", "kind", "traffic", "cost"].map((name) => ({ name })),
			...all.map((sums) => ({
				name: sums.measure.name,
				spell: (/** @type {number} */ value) =>
					(valueUnit(sums) === "CPUs" ? spellAmount : spellValue)(
						sums,
						value,
					),
			})),
		],
		rows,
		pick: (name) => update({ subject: name === state.subject ? "" : name, zoom: [] }),
	};
}

/** @type {(measures: Measure[]) => Sheet} */
function queueSheet(measures) {
	/** @type {Map<string, Group>} */
	const groups = new Map();
	const { ranNs } = sumsOf(measures[0]);
	const spell = (/** @type {number} */ count) =>
		ranNs ? spellRate(count, ranNs) : `${count}`;

	for (const measure of measures) {
		const { subject, request } = measure.rows;
		const [device, type, queue] = ["device", "type", "queue"].map((label) =>
			labelReader(measure, label),
		);
		/** @type {(row: number) => string[]} */
		const namesOf = (row) => [
			device(row),
			data.subjects[subject[row]].name,
			type(row),
			queue(row),
		];

		// Without the measure requests, the timed requests are counted instead.
		addToGroups(
			groups,
			sumsOf(measure),
			namesOf,
			(row) => request?.[row] ?? (measures.length > 1 ? 0 : REQUEST),
		);
	}
	return {
		columns: [
			...["device", "VM", "type", "queue"].map((name) => ({ name })),
			{ name: "requests", spell },
			{ name: "kicks", spell },
			...PERCENTILE_COLUMNS,
		],
		rows: [...groups.values()]
			.filter(({ sums, buckets }) => sums[REQUEST] || sums[KICK] || buckets.size)
			.sort((a, b) => b.sums[REQUEST] - a.sums[REQUEST])
			.map(({ names, sums, buckets }) => [
				...names,
				sums[REQUEST],
				sums[KICK] || NaN,
				...percentiles(buckets),
			]),
		note:
			"Times need -m latency. vhost's queues, and those that wait for input, are not timed. " +
			"The text report marks those that are only partly timed.",
	};
}

/** @type {(id: string, title: string, sheet: () => Sheet) => Tab} */
const sheetTab = (id, title, sheet) => ({ id, title, content: () => sheetElements(sheet()) });

/** @type {(measure: Measure) => Tab[]} */
function measureTabs(measure) {
	const sums = sumsOf(measure);
	const labels = Object.keys(measure.rows.labels);
	const ofQueues = data.measures.filter(
		({ name, rows }) => ["requests", "latency"].includes(name) && rows.value.length,
	);
	const grouped = data.measures.filter(({ rows }) => rows.group?.length);

	return [
		sheetTab("functions", "Functions", () => functionSheet(sums)),
		sheetTab("stages", "Stages", () => stageSheet(sums)),
		...(labels.length
			? [sheetTab("labels", "Labels", () => chosenLabelSheet(sums, labels))]
			: []),
		sheetTab("devices", "Devices", subjectSheet),
		...(ofQueues.length
			? [sheetTab("queues", "Virtio queues", () => queueSheet(ofQueues))]
			: []),
		...grouped.map((each) =>
			sheetTab(each.name, measureTitle(each), () => groupSheet(sumsOf(each))),
		),
	];
}

function allTabs() {
	const measure = measureNamed(state.measure);
	const whole =
		state.range || state.subject
			? "This is of the whole capture, whatever is chosen above."
			: "";
	const tabs = measure ? measureTabs(measure) : [];
	const wholeNote = () => whole && make("p.note", whole);

	for (const table of data.diff?.tables ?? [])
		tabs.push(sheetTab(table.title.toLowerCase(), table.title, () => sheetOf(table)));
	if (data.facts.rows.length)
		tabs.push({
			id: "facts",
			title: "Facts",
			content: () => [wholeNote(), ...sheetElements(sheetOf(data.facts))],
		});
	tabs.push({
		id: "report",
		title: "Text report",
		content: () => [wholeNote(), make("pre.scrolls", data.report)],
	});
	return tabs;
}

function renderTables() {
	const tabs = allTabs();
	const named = (/** @type {string} */ wanted) => tabs.find(({ id }) => id === wanted);
	const chosen = named(state.tab) ?? named(state.measure) ?? named("functions") ?? tabs[0];
	const buttons = tabs.map(({ id, title }) => {
		const choose = () => {
			shownRows = FIRST_ROWS;
			update({ tab: id, sort: "" });
		};
		const element = button(`tab ${id}`, choose, "", title);

		element.dataset.tab = id;
		return aria(element, "pressed", id === chosen.id);
	});

	fill(byId("tabs"), buttons);
	fill(byId("table"), chosen.content());
}
