// Zoom and search in a flame graph's SVG file, which is a whole picture without them.
"use strict";

// As in src/export/svg.c.
const WIDTH = 1200, MARGIN = 10, CHARACTER = 6.7, PADDING = 4;
const SPAN = WIDTH - 2 * MARGIN;
const ROUNDING = 0.002;
const HELP = "Click to zoom · / to search · Esc to reset";

/**
 * @typedef {object} Box
 * @property {Element} group
 * @property {number} x
 * @property {number} y
 * @property {number} width
 */

/** @param {Element} graph @returns {Box[]} */
function boxesOf(graph) {
	return Array.from(graph.querySelectorAll("g"), group => {
		const read = (/** @type {string} */ name) => Number(group.children[1].getAttribute(name));
		return { group, x: read("x"), y: read("y"), width: read("width") };
	});
}

/** @param {Box[]} boxes @param {Box} focus */
function zoom(boxes, focus) {
	const scale = SPAN / focus.width;
	for (const box of boxes) {
		const from = Math.max(box.x, focus.x);
		const shared = Math.min(box.x + box.width, focus.x + focus.width) - from;
		if (box.group.classList.toggle("outside", shared <= ROUNDING))
			continue;
		const [, rect, text] = Array.from(box.group.children);
		const x = MARGIN + (from - focus.x) * scale;
		const room = Math.floor((shared * scale - 2 * PADDING) / CHARACTER);
		let label = box.group.getAttribute("data-label") || "";
		while (label.length > room && /^\w+::./.test(label))
			label = label.slice(label.indexOf("::") + 2);
		rect.setAttribute("x", String(x));
		rect.setAttribute("width", String(shared * scale));
		text.setAttribute("x", String(x + PADDING));
		text.textContent = room < 3 ? "" : label.length <= room ? label : label.slice(0, room - 1) + "…";
	}
}

/** Marks the boxes with this text in their name; gives their share of the graph.
 * @param {Box[]} boxes @param {string} wanted */
function mark(boxes, wanted) {
	let found = 0, end = 0;
	for (const box of boxes) {
		const name = (box.group.children[0].textContent || "").replace(/ \([^(]*$/, "");
		const match = wanted !== "" && name.toLowerCase().includes(wanted.toLowerCase());
		if (box.group.classList.toggle("found", match) && box.x >= end - ROUNDING) {
			found += box.width;
			end = box.x + box.width;
		}
	}
	return found / SPAN;
}

const graphs = Array.from(document.querySelectorAll(".graph"), boxesOf).filter(boxes => boxes.length);
const help = /** @type {Element} */ (document.querySelector("#help"));

/** @param {string} wanted */
function search(wanted) {
	const shares = graphs.map(boxes => (100 * mark(boxes, wanted)).toFixed(1) + "%");
	help.textContent = wanted ? `“${wanted}”: ${shares.join(", ")} · Esc to reset` : HELP;
}

const ask = () => search(prompt("Search for") || "");

for (const boxes of graphs)
	for (const box of boxes)
		box.group.addEventListener("click", () => zoom(boxes, box));
help.textContent = HELP;
help.addEventListener("click", ask);
addEventListener("keydown", event => {
	if (event.key === "/") {
		event.preventDefault();
		ask();
	} else if (event.key === "Escape") {
		graphs.forEach(boxes => zoom(boxes, boxes[0]));
		search("");
	}
});
