// Making elements and words. Names from a recording only ever become text nodes.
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

/** @param {string} name A custom property of page.css. */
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
	const x = Math.min(at.clientX + 14, innerWidth - tip.offsetWidth - 8);
	const below = at.clientY + 18 + tip.offsetHeight < innerHeight;
	tip.style.translate = `${x}px ${below ? at.clientY + 18 : at.clientY - tip.offsetHeight - 8}px`;
}

/** @param {number} value @param {number} least @param {number} most */
function clamp(value, least, most) {
	return Math.max(least, Math.min(most, value));
}

/** @param {number} count */
function formatCount(count) {
	return Math.round(count).toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
function formatMany(count, noun) {
	return `${formatCount(count)} ${noun}${Math.round(count) === 1 ? "" : "s"}`;
}

/** @param {number} ns */
function formatTime(ns) {
	const [size, unit] = ns >= 1e9 || !ns ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
	return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

/** @param {number} share */
function formatShare(share) {
	return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** A percentage on a bar, which is full at `most`.
 * @param {string} tag @param {number} share @param {number} most */
function shareCell(tag, share, most) {
	const cell = make(tag, "share", share ? formatShare(share) : "");
	cell.style.setProperty("--share", String(share / most));
	return cell;
}

/** Shows controls and direction overrides as escapes, as the terminal does.
 * @param {string} name */
function printable(name) {
	return name.replace(/[^ -~\u00a0-\u2027\u202f-\u2065\u206a-\uffff]/g, character =>
		Array.from(new TextEncoder().encode(character), byte =>
			`\\x${byte.toString(16).padStart(2, "0")}`).join(""));
}

/** Where there is little room, a name's last part says more than its namespaces.
 * @param {string} name @param {number} room In characters. */
function fitName(name, room) {
	let rest = name;
	while (rest.length > room && /^[\w{}#]+::./.test(rest))
		rest = rest.slice(rest.indexOf("::") + 2);
	return rest.length > room ? `${rest.slice(0, room - 1)}…` : rest;
}
