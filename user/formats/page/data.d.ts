// What C writes into a page, as JSON. The script sums these columns over a range of slices and
// spells the sums. Stages, findings, verdicts, units and sentences all come from C.
// Columns of one object have one length. Text is raw, not HTML. null stands for UNMEASURED.

/** An index into PageData.strings. */
type StringId = number;

interface PageData {
	/** "eth4: 3 s of cpu-clock at 4999 Hz", or "before.json to after.json". */
	title: string;
	/** The lines under the title: the host, the trigger, a diff's two sides. */
	about: string[];
	/** What limits trust: losses, stacks merged for size, --focus, a diff's caveats. */
	warnings: string[];
	/** "nettrace 1.2.0". */
	generator: string;
	/** The text report or text diff of the same result, as with --full. */
	report: string;
	strings: string[];
	/** By enum stage. Stage 0 is "other". */
	stages: { name: string; colour: string }[];
	/** null in a diff, and if the profile has no times. */
	timeline: Timeline | null;
	durationNs: number | null;
	subjects: Subject[];
	/** The stacks of all measures. Empty in a diff. */
	nodes: Nodes;
	/** Those that were captured, the first measure first. Empty in a diff. */
	measures: Measure[];
	/** The labels of --by. The page starts with a split by these. */
	by: string[];
	/** Problems first. In a diff, those of the later side, with no evidence. */
	findings: Finding[];
	/** Said under the findings, such as how many were left out. Or "". */
	findingsNote: string;
	/** Every fact, those that the report lists first. It has no rows in a diff. */
	facts: Table;
	diff: Diff | null;
}

interface Timeline {
	/** timeline_start_ns() of each slice, and then of the end: one more than there are slices. */
	edgesNs: number[];
	/** Of the capture's start since the epoch, or 0. */
	originMs: number;
	/** When --trigger fired, counted as edgesNs is. */
	triggerNs: number | null;
}

/** An interface, a VM, [shared], or all of an import: item_subject(). */
interface Subject {
	/** Unique, since a URL holds it: VMs of one name have their pids. */
	name: string;
	/** "veth", "nic", "VM" or "". */
	kind: string;
	/** view_hides() it in a measure that is sampled. */
	hidden: boolean;
	/** Such as "other end: container web". Or "". */
	note: string;
	/** shown_workload() for the measure cpu, if its count is measured. */
	workload: Workload | null;
}

interface Workload {
	/** "packet", "KiB" or "request". With "KiB", the counts are bytes. */
	unit: string;
	count: number;
	/** The count in each slice, or null if a part has none: see recount_interfaces(). */
	slices: number[] | null;
	/** The least count for which a cost is given (MIN_WORKLOAD), or null if none ever is. */
	least: number | null;
	partial: boolean;
	unsure: boolean;
}

/** A tree of stacks as selection_lay_out() gives them without --by. A parent precedes its children. */
interface Nodes {
	/** The node's index minus its parent's, which is mostly 1. A root has 0. */
	up: number[];
	name: StringId[];
	/** The stage of the walk at this frame, as in flame.c. */
	stage: number[];
	/**
	 * 0: a function, which by_function() adds to a total.
	 * 1: a marker, or a frame under [guest].
	 * 2: the root or the role. The frames of a split follow these.
	 */
	kind: number[];
}

interface Measure {
	/** As -m spells it: "cpu", "drops", "delay", "delays". */
	name: string;
	/** series_unit(): "samples", "drops", "cycles". */
	unit: string;
	/** How a sum is spelt: as CPUs, as a time, or as a count with a rate. See cpus_column(). */
	shownAs: "cpus" | "time" | "count";
	/** What one unit is worth. Not null unless shownAs is "count". */
	periodNs: number | null;
	/** It is CPU time: rows in the stage "nettrace" and hidden subjects are in no figure. */
	sampled: boolean;
	/** Which of its figures are estimates, or "". */
	note: string;
	/** null unless it was paused. Rates are over the rest of the time. */
	paused: { ns: number; slices: number[] } | null;
	/** The heading of Rows.group, such as "reason" or "place". "" if it has none. */
	groupHeading: string;
	rows: Rows;
}

/**
 * The items of selection_make(), with nettrace's own and the hidden ones. Past the size limit,
 * the lightest are merged into one row for each subject and stage, so that those sums stay exact.
 */
interface Rows {
	/** The leaf, in PageData.nodes. */
	node: number[];
	/** In PageData.subjects. */
	subject: number[];
	stage: number[];
	/** The name to which by_function() gives the self time. */
	self: StringId[];
	/** Over the whole capture, with what has no time. */
	value: number[];
	/** How many of the ticks below are this row's. They follow those of the row before. */
	ticks: number[];
	/** Not by row: each tick's timeline_index(), rising within a row, and its value. */
	tickSlice: number[];
	tickValue: number[];
	/**
	 * By name, each stored label that any row has: label_value(), or -1 for none. Also
	 * "duration", whose text is the ns at its bucket's start; percentiles and the longest wait
	 * are taken from it.
	 */
	labels: Record<string, StringId[]>;
	/**
	 * The row of the report's table that it belongs to: "NO_SOCKET in udp_rcv", or
	 * delay_row_name() for delay and delays. null if groupHeading is "".
	 */
	group: StringId[] | null;
	/** Only for the measure requests: 1 for a request, 2 a kick, 3 an interrupt, and 0 a [failure]. */
	request: number[] | null;
}

interface Finding {
	id: string;
	severity: "problem" | "cost";
	subject: string;
	/** Its first words, up to ": " or ". ", are shown as its heading. */
	text: string;
	advice: string;
	evidence: Evidence | null;
}

/** The view that a click on a finding opens. */
interface Evidence {
	/** The measure with its stacks, or null if it rests on facts alone. */
	measure: string | null;
	/** In PageData.subjects, or null for all. */
	subject: number | null;
	/** The first slice and the one after the last, or null for the whole capture. */
	range: [number, number] | null;
	/** Only the rows with all these values are shown. A key is a label or "stage". */
	where: Record<string, string>;
	/** A regular expression for the frames to highlight, or "". */
	search: string;
	/** Rows of PageData.facts. */
	facts: number[];
}

/** Text, or text with the number by which it sorts. */
type Cell = string | [string, number];

interface Table {
	/** "Stages". Unique. */
	title: string;
	/** A column that has a number in any cell is aligned to the right. */
	columns: string[];
	/** In a diff, a cell "dearer", "longer", "cheaper", "shorter" or "noise" is coloured. */
	rows: Cell[][];
	/** Said under it, or "". */
	note: string;
}

interface Diff {
	/** phrase_diff_unit(): "ns per packet". */
	unit: string;
	/** Whether costs are spelt by figure_time(), and not by figure_cost(). */
	isTime: boolean;
	total: Change;
	/** As in struct diff: the real changes first. */
	stages: Change[];
	/** Stages, functions, labels, roots, not in the total, delay, settings: those with rows. */
	tables: Table[];
	/** diff_view_total(), with the frames of --by. */
	upright: DiffGraph;
	/** The same stacks, each from its leaf to its root. */
	inverted: DiffGraph;
}

/** 1 is dearer, -1 cheaper and 0 noise. */
type Verdict = number;

interface Change {
	name: string;
	before: number;
	after: number;
	verdict: Verdict;
}

interface DiffGraph {
	/** Their stages and kinds are not used, and may be empty. */
	nodes: Nodes;
	/** By node, for the sum of the stacks that pass through it. */
	verdict: Verdict[];
	/** By stack: its last node, and its costs. */
	node: number[];
	before: number[];
	after: number[];
}
