// Making elements. Names from a recording only ever become text nodes.
"use strict";

/** @param {string} selector @returns {HTMLElement} */
function part(selector) {
	return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
function make(tag, className, ...children) {
	const element = document.createElement(tag);
	element.className = className;
	element.append(...children);
	return element;
}

/** @param {string} className @param {() => void} act @param {...(Node | string)} children */
function makeButton(className, act, ...children) {
	const button = make("button", className, ...children);
	button.addEventListener("click", act);
	return button;
}

/** @param {string} colour */
function makeSwatch(colour) {
	const swatch = make("i", "swatch");
	swatch.style.setProperty("--colour", colour);
	return swatch;
}

/** Each entry is a name, a colour, and perhaps a class.
 * @param {string} selector @param {string[][]} entries */
function showLegend(selector, entries) {
	part(selector).replaceChildren(...entries.map(([name, colour, className = ""]) =>
		make("li", className, makeSwatch(colour), name)));
}

/** @param {string} name A custom property of theme.css. */
function themed(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/** Clears a canvas, and sizes it in CSS pixels.
 * @param {HTMLElement} holder @param {number} width @param {number} height */
function freshCanvas(holder, width, height) {
	const canvas = /** @type {HTMLCanvasElement} */ (holder.querySelector("canvas"));
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	context.scale(devicePixelRatio, devicePixelRatio);
	return context;
}

/** Shows these by the pointer; with none, hides the tip.
 * @param {MouseEvent} at @param {...HTMLElement} lines */
function showTip(at, ...lines) {
	const tip = part("#tip");
	tip.hidden = !lines.length;
	tip.replaceChildren(...lines);
	const x = Math.max(4, Math.min(at.clientX + 14, innerWidth - tip.offsetWidth - 8));
	const below = at.clientY + 18 + tip.offsetHeight < innerHeight;
	tip.style.translate = `${x}px ${below ? at.clientY + 18 : at.clientY - tip.offsetHeight - 8}px`;
}

/** Says something for a few seconds.
 * @param {string} text */
function showToast(text) {
	part("#toast").replaceChildren(make("span", "", text));
}

/** Where a key moves to in a list, or null if it is not one that does.
 * @param {KeyboardEvent} event @param {number} from @param {number} length */
function moveInList({ key, altKey }, from, length) {
	/** @type {Record<string, number>} */
	const moves = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
	return key in moves && !altKey ? clamp(from + moves[key], 0, length - 1) : null;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
	return Math.max(least, Math.min(most, value));
}
