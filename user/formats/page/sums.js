// Sums a measure's rows over the chosen range, subject and labels.
"use strict";

/**
 * @typedef {object} Sums
 * @property {Measure} measure
 * @property {Float64Array} values By row; 0 for one that is not chosen.
 * @property {number} total
 * @property {number} own nettrace's own CPU time, which is in neither of those.
 * @property {number} untimed What a range leaves out because it has no time.
 * @property {number} ranNs For how long the measure ran, or 0 if that is not known.
 */

const OWN_STAGE = data.stages.findIndex(({ name }) => name === "nettrace");
const UNKNOWN = "?";
const [REQUEST, KICK, INTERRUPT] = [1, 2, 3];
const [LEFT_OUT, CHOSEN, OWN] = [0, 1, 2];

/** @type {Map<string, StringId>} */
const addedStrings = new Map();

/** @type {(text: string) => StringId} */
function addString(text) {
	if (!addedStrings.has(text)) addedStrings.set(text, data.strings.push(text) - 1);
	return addedStrings.get(text) ?? 0;
}

/**
 * Keeps the last result for each name, until its inputs change.
 * @template T
 * @returns {(name: string, inputs: unknown[], compute: () => T) => T}
 */
function cache() {
	/** @type {Map<string, {key: string, result: T}>} */
	const kept = new Map();

	return (name, inputs, compute) => {
		const key = JSON.stringify(inputs);
		let entry = kept.get(name);

		if (entry?.key !== key) kept.set(name, (entry = { key, result: compute() }));
		return entry.result;
	};
}

/** @type {(measure: Measure, label: string) => (row: number) => string} */
function labelReader({ rows }, label) {
	const column = rows.labels[label];

	if (label === "stage") return (row) => data.stages[rows.stage[row]].name;
	return (row) => (column && column[row] >= 0 ? data.strings[column[row]] : UNKNOWN);
}

/** @type {(measure: Measure) => string[][]} */
const filtersOf = (measure) => (measure.name === state.measure ? state.where : []);

/**
 * LEFT_OUT, CHOSEN or OWN for each row, whatever the range.
 * @type {(measure: Measure, where: string[][]) => Uint8Array}
 */
function chooseRows(measure, where) {
	const { rows, sampled } = measure;
	const choice = new Uint8Array(rows.value.length);
	const tests = where.map(([label, value]) => ({ read: labelReader(measure, label), value }));
	const isShown = data.subjects.map(({ name, hidden }) =>
		state.subject ? name === state.subject : !(hidden && sampled),
	);

	for (let row = 0; row < choice.length; row++) {
		if (
			!isShown[rows.subject[row]] ||
			tests.some(({ read, value }) => read(row) !== value)
		)
			choice[row] = LEFT_OUT;
		else choice[row] = sampled && rows.stage[row] === OWN_STAGE ? OWN : CHOSEN;
	}
	return choice;
}

/** @type {(slices: number[], range: [number, number]) => number} */
const sumSlices = (slices, range) => slices.slice(...range).reduce((sum, each) => sum + each, 0);

const rangeNs = () =>
	state.range ? edges[state.range[1]] - edges[state.range[0]] : (data.durationNs ?? 0);

/** @type {(measure: Measure, where: string[][]) => Sums} */
function sumRows(measure, where) {
	const { rows, paused } = measure;
	const { range } = state;
	const choice = chooseRows(measure, where);
	const pausedNs = !paused ? 0 : range ? sumSlices(paused.slices, range) : paused.ns;
	const ranNs = Math.max(0, rangeNs() - pausedNs);
	const values = new Float64Array(choice.length);
	const sums = { measure, values, total: 0, own: 0, untimed: 0, ranNs };

	for (let row = 0, first = 0; row < choice.length; first += rows.ticks[row++]) {
		if (choice[row] === LEFT_OUT) continue;
		let value = range ? 0 : rows.value[row];
		let untimed = rows.value[row] - value;

		for (let tick = first; range && tick < first + rows.ticks[row]; tick++) {
			const slice = rows.tickSlice[tick];

			untimed -= rows.tickValue[tick];
			if (slice >= range[0] && slice < range[1]) value += rows.tickValue[tick];
		}
		if (choice[row] === OWN) {
			sums.own += value;
		} else {
			values[row] = value;
			sums.total += value;
			sums.untimed += untimed;
		}
	}
	return sums;
}

/** @type {ReturnType<typeof cache<Sums>>} */
const keptSums = cache();

/** @type {(measure: Measure) => Sums} */
function sumsOf(measure) {
	const where = filtersOf(measure);

	return keptSums(measure.name, [state.range, state.subject, where], () =>
		sumRows(measure, where),
	);
}

/**
 * The sum for each key, the largest first.
 * @template Key
 * @param {Sums} sums
 * @param {(row: number) => Key} keyOf
 * @returns {[Key, number][]}
 */
function sumBy({ values }, keyOf) {
	/** @type {Map<Key, number>} */
	const groups = new Map();

	for (let row = 0; row < values.length; row++) {
		if (!values[row]) continue;
		const key = keyOf(row);

		groups.set(key, (groups.get(key) ?? 0) + values[row]);
	}
	return [...groups].sort((a, b) => b[1] - a[1]);
}

/**
 * The median, the 99th percentile and the longest, of counts by their buckets' starts.
 * @type {(buckets: Map<number, number>) => number[]}
 */
function percentiles(buckets) {
	const sorted = [...buckets].sort((a, b) => a[0] - b[0]);
	const count = sorted.reduce((sum, bucket) => sum + bucket[1], 0);

	return [0.5, 0.99, 1].map((share) => {
		let below = 0;

		return sorted.find((bucket) => (below += bucket[1]) >= share * count)?.[0] ?? NaN;
	});
}

/**
 * A value as CPUs, as a time or as a count.
 * @type {(sums: Sums, value: number) => string}
 */
function spellValue({ measure, ranNs }, value) {
	const periodNs = measure.periodNs ?? 0;

	if (measure.shownAs === "time") return spellTime(periodNs * value);
	return measure.shownAs === "cpus" && ranNs
		? spellCpus((periodNs / ranNs) * value)
		: `${value}`;
}

/** @type {(sums: Sums) => string} */
function valueUnit({ measure, ranNs }) {
	if (measure.shownAs === "time") return "";
	// Kicks and interrupts are among them.
	if (measure.rows.request) return "events";
	return measure.shownAs === "cpus" && ranNs ? "CPUs" : measure.unit;
}

/** @type {(sums: Sums, value: number) => string} */
const spellAmount = (sums, value) => `${spellValue(sums, value)} ${valueUnit(sums)}`.trim();

/** @type {(count: number, ns: number) => string} */
const spellRate = (count, ns) => (ns ? `${spellCount(count / (ns / NS_PER_S))}/s` : "-");

/**
 * A subject's packets, bytes or requests in the range, or NaN if they were not counted for it.
 * @type {(workload: Workload | null) => number}
 */
function workDone(workload) {
	if (!workload || !state.range) return workload?.count ?? NaN;
	return workload.slices ? sumSlices(workload.slices, state.range) : NaN;
}

/**
 * "12.0k packets/s" or "4.95 Gbit/s", or "" if that is not known.
 * @type {(workload: Workload | null) => string}
 */
function spellWork(workload) {
	const rate = workDone(workload) / (rangeNs() / NS_PER_S);

	if (!workload || !Number.isFinite(rate)) return "";
	const text =
		workload.unit === "KiB"
			? spellCount(8 * rate).replace(/[A-Za-z]?$/, " $&bit/s")
			: `${spellCount(rate)} ${workload.unit}s/s`;

	return `${workload.partial ? "at least " : ""}${text}${workload.unsure ? " (unsure)" : ""}`;
}

/**
 * What turns CPU samples into a cost for each packet, KiB or request, as workload_column() does.
 * @param {Sums} sums
 * @param {Workload | null} workload
 * @param {number} whole The subject's samples.
 */
function costColumn({ measure, ranNs }, workload, whole) {
	const count = workDone(workload);

	if (measure.name !== "cpu" || ranNs !== rangeNs() || !workload) return null;
	if (!(count && count >= (workload.least ?? Infinity))) return null;
	const { periodNs } = measure;
	const factor = ((periodNs ?? 1) * (workload.unit === "KiB" ? 1024 : 1)) / count;
	const isTime = periodNs && (workload.unit === "request" || factor * whole >= LARGE_COST);
	const per = isTime ? "CPU" : periodNs ? "ns" : measure.unit;

	return {
		factor,
		name: `${per}/${workload.unit}${workload.unsure ? " (unsure)" : ""}`,
		spell: (/** @type {number} */ value) =>
			(isTime ? spellTime : spellCost)(factor * value),
	};
}
