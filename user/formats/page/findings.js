// The list of findings. Opening one narrows the page to its evidence.
"use strict";

const FIRST_FINDINGS = 4;
const FIRST_FACTS = 5;

let showsAllFindings = false;
let showsAllFacts = false;

/**
 * Sets what is between backquotes as code.
 * @type {(text: string) => Child[]}
 */
const withCode = (text) =>
	text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? make("code", part) : part));

/** @type {(evidence: Evidence) => Partial<State>} */
function viewOf({ measure, subject, range, where, search }) {
	return {
		...parseState(""),
		...(measure ? { measure } : {}),
		subject: subject === null ? "" : data.subjects[subject].name,
		range,
		where: Object.entries(where),
		search,
	};
}

/** @param {number} number */
function toggleFinding(number) {
	const { evidence } = data.findings[number - 1];

	if (number === state.finding) update(evidence ? parseState("") : { finding: 0 });
	else update({ ...(evidence ? viewOf(evidence) : {}), finding: number });
}

/** @type {(evidence: Evidence) => Child[]} */
function evidenceElements(evidence) {
	const { subject, range, where, facts } = evidence;
	const measure = measureNamed(evidence.measure);
	const sheet = { ...sheetOf(data.facts), rows: facts.map((row) => data.facts.rows[row]) };
	const stacks = measure && [
		measureTitle(measure) +
			(subject === null ? "" : ` of ${data.subjects[subject].name}`),
		...Object.entries(where).map(([label, value]) => `${label} ${value}`),
	];
	const show = () => {
		update({ ...viewOf(evidence), finding: state.finding });
		byId("stacks").scrollIntoView();
	};

	const shown = showsAllFacts ? sheet.rows : sheet.rows.slice(0, FIRST_FACTS);
	const toggleFacts = () => {
		showsAllFacts = !showsAllFacts;
		render();
	};
	const more =
		facts.length > FIRST_FACTS &&
		button(
			"all facts",
			toggleFacts,
			".more",
			showsAllFacts ? "Show fewer" : `Show ${facts.length - FIRST_FACTS} more`,
		);

	return [
		make("dt", "When"),
		make("dd", range ? spellRange(range) : "The whole capture"),
		stacks && make("dt", "Stacks"),
		stacks && make("dd", button("evidence", show, ".link", `${stacks.join(", ")} ↓`)),
		facts.length > 0 && make("dt", "Facts"),
		facts.length > 0 && make("dd.facts", tableElement(sheet, shown, false), more),
	];
}

/** @type {(finding: Finding, index: number) => HTMLElement} */
function findingElement({ id, severity, subject, text, advice, evidence }, index) {
	const isOpen = state.finding === index + 1;
	const [heading, rest] = text.split(/(?<=[:.]) (.*)/s);
	const summary = button(
		`finding ${index}`,
		() => toggleFinding(index + 1),
		"",
		make("span.severity", severity),
		make("span.text", make("b", heading), " ", ...withCode(rest ?? "")),
		make("span.subject", subject),
	);
	const details = isOpen && [
		advice && make("dt", "Try"),
		advice && make("dd", ...withCode(advice)),
		...(evidence ? evidenceElements(evidence) : []),
		make("dt", "Id"),
		make("dd", make("code", id)),
	];

	return make(
		`div.finding.${severity}`,
		aria(summary, "expanded", isOpen),
		details && fill(make("dl.evidence"), details),
	);
}

function renderFindings() {
	const { findings, findingsNote, diff } = data;
	const problems = findings.filter(({ severity }) => severity === "problem").length;
	const costs = findings.length - problems;
	const showsAll =
		showsAllFindings ||
		state.finding > FIRST_FINDINGS ||
		findings.length <= FIRST_FINDINGS + 1;
	const counts = [
		problems ? plural(problems, "problem") : "No problem in what was captured",
		costs && plural(costs, "cost"),
	];
	const showAll = () => {
		showsAllFindings = true;
		render();
		focusOn(`finding ${FIRST_FINDINGS}`);
	};
	const hint = findings.length && !diff ? "Click one for its evidence" : "";

	byId("findings").hidden = Boolean(diff) && !findings.length;
	fill(byId("findings"), [
		make(
			"div.head",
			make(
				"h2",
				"Findings ",
				make("span.muted", counts.filter(Boolean).join(", ")),
			),
			make("p.hint", hint),
		),
		...findings.slice(0, showsAll ? undefined : FIRST_FINDINGS).map(findingElement),
		!showsAll &&
			button(
				"all findings",
				showAll,
				".more",
				`Show ${findings.length - FIRST_FINDINGS} more`,
			),
		findingsNote && make("p.note", findingsNote),
	]);
}
