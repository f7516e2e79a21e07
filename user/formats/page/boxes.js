// Merges stacks into the boxes of a flame graph. Only boxes that are wide enough to see are made.
"use strict";

/**
 * Each row's frames from the top of the graph down, end to end.
 * @typedef {object} Paths
 * @property {Int32Array} starts By row, and then the end.
 * @property {Int32Array} names
 * @property {Int8Array} tones A frame's stage, or in a diff its verdict.
 * @property {Int32Array} order The rows, with those of each branch together.
 * @property {Branch} all
 */

/**
 * The rows that start with the same frames.
 * @typedef {object} Branch
 * @property {StringId} id The last of those frames' names.
 * @property {number} from In Paths.order.
 * @property {number} to
 * @property {Branch[] | null} callees null until its box has been seen.
 */

/**
 * By row. In a diff, a value is the mean of the two sides.
 * @typedef {{values: ArrayLike<number>, befores: number[] | null}} Weights
 */

/**
 * @typedef {object} FlameBox
 * @property {string} name
 * @property {Branch} branch
 * @property {number} tone That of its heaviest row.
 * @property {number} value
 * @property {number} before In a diff, the earlier side's cost.
 * @property {number} start The sum of the values to its left.
 * @property {number} depth
 * @property {FlameBox | null} caller
 * @property {FlameBox[]} callees
 */

const [NODE_FUNCTION, NODE_ROOT] = [0, 2];
const NO_NAME = -1;

/**
 * @param {Nodes} nodes
 * @param {number[]} tones By node.
 * @param {number[]} leaves
 * @param {((row: number) => number[])[]} splits Each gives a further frame's name and tone.
 * @param {boolean} invert
 * @returns {Paths}
 */
function layOutPaths({ up, name, kind }, tones, leaves, splits, invert) {
	const depths = new Int32Array(up.length);
	const starts = new Int32Array(leaves.length + 1);

	for (let node = 0; node < up.length; node++) depths[node] = depths[node - up[node]] + 1;
	leaves.forEach(
		(leaf, row) => (starts[row + 1] = starts[row] + depths[leaf] + splits.length),
	);
	const size = starts[leaves.length];
	const paths = {
		starts,
		names: new Int32Array(size),
		tones: new Int8Array(size),
		order: Int32Array.from(leaves.keys()),
		all: { id: NO_NAME, from: 0, to: leaves.length, callees: null },
	};

	leaves.forEach((leaf, row) => {
		// A split comes after the root and the role, or first of all in an inverted graph.
		let split = starts[row];

		for (let node = leaf, depth = depths[leaf]; depth--; node -= up[node]) {
			const isAbove = !invert && kind[node] === NODE_ROOT;
			const down = invert ? depths[leaf] - 1 - depth : depth;
			const at = starts[row] + down + (isAbove ? 0 : splits.length);

			paths.names[at] = name[node];
			paths.tones[at] = tones[node];
			if (isAbove) split++;
		}
		for (const frameOf of splits)
			[paths.names[split], paths.tones[split++]] = frameOf(row);
	});
	return paths;
}

/** @type {(measure: Measure, label: string) => (row: number) => number[]} */
function splitFrames(measure, label) {
	const read = labelReader(measure, label);

	return (row) => [
		addString(`[${label}:${read(row)}]`),
		label === "stage" ? measure.rows.stage[row] : 0,
	];
}

/**
 * Sorts the rows of @branch by their next frame. That holds for every range, so it is done once.
 * @type {(paths: Paths, branch: Branch, depth: number) => Branch[]}
 */
function divide({ starts, names, order }, branch, depth) {
	/** @type {Map<number, number[]>} */
	const rowsOf = new Map();
	let to = branch.from;

	for (const row of order.subarray(branch.from, branch.to)) {
		const id =
			starts[row] + depth < starts[row + 1]
				? names[starts[row] + depth]
				: NO_NAME;

		if (!rowsOf.get(id)?.push(row)) rowsOf.set(id, [row]);
	}
	return [...rowsOf].flatMap(([id, rows]) => {
		order.set(rows, to);
		to += rows.length;
		return id === NO_NAME ? [] : { id, from: to - rows.length, to, callees: null };
	});
}

/**
 * @type {(paths: Paths, weights: Weights, branch: Branch, caller: FlameBox | null) => FlameBox}
 */
function boxOf({ starts, tones, order }, { values, befores }, branch, caller) {
	let [value, before, heaviest] = [0, 0, order[branch.from]];

	for (let at = branch.from; at < branch.to; at++) {
		const row = order[at];

		value += values[row];
		if (befores) before += befores[row];
		if (values[row] > values[heaviest]) heaviest = row;
	}
	return {
		name: caller ? data.strings[branch.id] : "all",
		branch,
		tone: caller ? tones[starts[heaviest] + caller.depth] : 0,
		value,
		before,
		start: 0,
		depth: caller ? caller.depth + 1 : 0,
		caller,
		callees: [],
	};
}

/**
 * @param {Paths} paths
 * @param {Weights} weights
 * @param {string[]} zoom It is followed as far as its frames are there.
 * @param {number} narrowest As a share of the box that is zoomed to.
 * @returns {{boxes: FlameBox[], zoomed: FlameBox}} Boxes are by depth, and then from the left.
 */
function mergeBoxes(paths, weights, zoom, narrowest) {
	let zoomed = boxOf(paths, weights, paths.all, null);
	const boxes = [zoomed];

	for (const box of boxes) {
		const branches = (box.branch.callees ??= divide(paths, box.branch, box.depth));
		const callees = branches.map((branch) => boxOf(paths, weights, branch, box));
		const next =
			box === zoomed &&
			callees.find(({ name, value }) => value && name === zoom[box.depth]);
		let { start } = box;

		if (next) zoomed = next;
		box.callees = next
			? [next]
			: callees.filter(({ value }) => value > narrowest * zoomed.value);
		for (const callee of box.callees.sort((a, b) => (a.name < b.name ? -1 : 1))) {
			callee.start = start;
			start += callee.value;
			boxes.push(callee);
		}
	}
	return { boxes, zoomed };
}

/**
 * The sum of the rows that have a frame which is marked in @found.
 * @type {(paths: Paths, values: ArrayLike<number>, found: boolean[]) => number}
 */
function sumFound({ starts, names }, values, found) {
	let sum = 0;

	for (let row = 0; row < values.length; row++) {
		let at = starts[row];

		while (values[row] && at < starts[row + 1] && !found[names[at]]) at++;
		if (at < starts[row + 1]) sum += values[row];
	}
	return sum;
}

/** @type {(box: FlameBox) => string[]} */
const pathTo = (box) => (box.caller ? [...pathTo(box.caller), box.name] : []);
