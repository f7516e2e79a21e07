// Makes the page's elements. Text only ever becomes a text node, so no name can be markup.
"use strict";

/** @typedef {Node | string | false | null | undefined} Child */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(id: string) => HTMLInputElement | HTMLSelectElement} */
const field = (id) => /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));

/** @type {(parent: HTMLElement, children: Child[]) => HTMLElement} */
function fill(parent, children) {
	parent.replaceChildren();
	for (const child of children) if (child) parent.append(child);
	return parent;
}

/**
 * @param {string} kind A tag, and then its classes: "p.hint".
 * @param {Child[]} children
 */
function make(kind, ...children) {
	const [tag, ...classes] = kind.split(".");
	const element = document.createElement(tag);

	if (classes.length) element.className = classes.join(" ");
	return fill(element, children);
}

/**
 * @param {string} key Names the button, so that keepFocus() finds the one that replaces it.
 * @param {() => void} action
 * @param {string} classes As ".chip", or "".
 * @param {Child[]} children
 */
function button(key, action, classes, ...children) {
	const element = make(`button${classes}`, ...children);

	element.dataset.key = key;
	element.addEventListener("click", action);
	return element;
}

/** @type {(element: HTMLElement, name: string, value: boolean | string) => HTMLElement} */
function aria(element, name, value) {
	element.setAttribute(`aria-${name}`, String(value));
	return element;
}

/** @type {(colour: string) => HTMLElement} */
function swatch(colour) {
	const element = make("i.swatch");

	element.style.background = colour;
	return element;
}

/** @type {(classes: string, share: number) => HTMLElement} */
function bar(classes, share) {
	const element = make(`i.bar${classes}`);

	element.style.width = `${100 * share}%`;
	return element;
}

/** @type {(select: HTMLElement, options: string[][], chosen: string) => HTMLElement} */
const offer = (select, options, chosen) =>
	fill(
		select,
		options.map(([value, text]) => new Option(text, value, false, value === chosen)),
	);

/** @param {string} key That of a button. */
function focusOn(key) {
	const element = document.querySelector(`[data-key="${CSS.escape(key)}"]`);

	if (element instanceof HTMLElement) element.focus({ preventScroll: true });
}

/** @param {() => void} redraw */
function keepFocus(redraw) {
	const focused = document.activeElement;
	const key = focused instanceof HTMLElement && focused.dataset.key;

	redraw();
	if (key && !focused.isConnected) focusOn(key);
}

/** @type {(name: string) => string} */
const themed = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/**
 * Clears @canvas, and gives it a pixel for each of the screen's. Drawing is in CSS pixels.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D}
 */
function blank(canvas, width, height) {
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	// Browsers draw nothing on a canvas that is much taller than this.
	const ratio = Math.min(devicePixelRatio, 16000 / height);

	canvas.width = Math.round(width * ratio);
	canvas.height = Math.round(height * ratio);
	canvas.style.height = `${height}px`;
	pen.scale(ratio, ratio);
	return pen;
}
