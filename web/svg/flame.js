// Zoom, search and keys in a flame graph's SVG file, which is a whole picture without them.
"use strict";

// As in src/export/svg.c.
const WIDTH = 1200, MARGIN = 10, ROW = 17, CHARACTER = 6.7, PADDING = 4;
const SPAN = WIDTH - 2 * MARGIN;
const TOOLBAR = 58; // its height
const HELP = "Arrows move · Enter or a click zooms · Backspace zooms out · n finds the next match · Esc resets";

const picture = /** @type {SVGSVGElement} */ (document.querySelector("svg"));
const pictureHeight = Number(picture.getAttribute("height"));

/** A frame. Its `x` and `width` stay those of the file, whatever the zoom and the window. */
class Box {
	/** @param {SVGGElement} group @param {Box[]} path The last box at each depth. */
	constructor(group, path) {
		const read = (/** @type {string} */ name) => Number(group.children[1].getAttribute(name));
		this.group = group;
		this.x = read("x");
		this.width = read("width");
		this.depth = read("y") / ROW;
		this.label = group.dataset.label || "";
		this.title = group.children[0].textContent || "";
		this.name = this.title.replace(/ \([^(]*$/, "");
		/** @type {Box | null} */
		this.parent = path[this.depth - 1] || null;
		path[this.depth] = this;
	}

	/** @param {Box} other @returns {boolean} */
	isWithin(other) {
		/** @type {Box} */
		let box = this;
		while (box.parent && box.depth > other.depth)
			box = box.parent;
		return box === other;
	}

	/** @param {number} x @param {number} width In pixels. */
	place(x, width) {
		const [, rect, text] = Array.from(this.group.children);
		const room = Math.floor((width - 2 * PADDING) / CHARACTER);
		let { label } = this;
		while (label.length > room && /^\w+::./.test(label))
			label = label.slice(label.indexOf("::") + 2);
		rect.setAttribute("x", String(x));
		rect.setAttribute("width", String(width));
		text.setAttribute("x", String(x + PADDING));
		text.textContent = room < 3 ? "" : label.length <= room ? label : label.slice(0, room - 1) + "…";
	}
}

/** The boxes of one event, each before those below it. */
class Graph {
	/** @param {Element} element */
	constructor(element) {
		/** @type {Box[]} */
		const path = [];
		this.boxes = Array.from(element.querySelectorAll("g"), group => new Box(group, path));
		this.event = element.getAttribute("data-event");
		this.isPartial = element.hasAttribute("data-partial");
		this.zoomed = this.cursor = this.boxes[0];
		this.shown = this.boxes;
		/** @type {Set<Box>} */
		this.found = new Set();
	}

	draw() {
		const { zoomed } = this, span = Math.max(picture.viewBox.baseVal.width - 2 * MARGIN, 1);
		const scale = span / zoomed.width;
		this.shown = this.boxes.filter(box => {
			const isAbove = zoomed.isWithin(box), isShown = isAbove || box.isWithin(zoomed);
			box.group.classList.toggle("outside", !isShown);
			if (isAbove)
				box.place(MARGIN, span);
			else if (isShown)
				box.place(MARGIN + (box.x - zoomed.x) * scale, box.width * scale);
			return isShown;
		});
	}

	/** @param {Box} box */
	zoom(box) {
		this.zoomed = box;
		this.draw();
		showMatches();
	}

	/** The cursor is the graph's one stop for Tab.
	 * @param {Box | null | undefined} box */
	moveTo(box) {
		if (!box)
			return;
		this.cursor.group.removeAttribute("tabindex");
		this.cursor = box;
		box.group.setAttribute("tabindex", "0");
		box.group.focus({ preventScroll: true });
		const { top, bottom } = box.group.getBoundingClientRect();
		scrollBy(0, Math.min(top - TOOLBAR, 0) + Math.max(bottom + MARGIN - innerHeight, 0));
	}

	/** @param {number} step 1 or -1 */
	neighbour(step) {
		const row = this.shown.filter(box => box.depth === this.cursor.depth);
		return row[row.indexOf(this.cursor) + step];
	}

	/** @param {string} key @returns {boolean} Whether it means anything. */
	press(key) {
		const { cursor, shown } = this;
		if (key === "ArrowUp")
			this.moveTo(cursor.parent);
		else if (key === "ArrowDown")
			this.moveTo(shown.filter(box => box.parent === cursor).sort((a, b) => b.width - a.width)[0]);
		else if (key === "ArrowLeft" || key === "ArrowRight")
			this.moveTo(this.neighbour(key === "ArrowLeft" ? -1 : 1));
		else if (key === "Enter" || key === " ")
			this.zoom(cursor);
		else if (key === "Backspace")
			this.zoom(this.zoomed.parent || this.zoomed);
		else if (key === "n" || key === "N")
			this.moveTo(this.nextMatch(key === "N"));
		else
			return false;
		return true;
	}

	/** @param {boolean} backwards */
	nextMatch(backwards) {
		const order = backwards ? [...this.shown].reverse() : this.shown;
		const after = order.indexOf(this.cursor) + 1;
		return [...order.slice(after), ...order.slice(0, after)].find(box => this.found.has(box));
	}

	/** @param {(box: Box) => boolean} matches */
	mark(matches) {
		this.found = new Set(this.boxes.filter(box => box.parent && matches(box)));
		for (const box of this.boxes)
			box.group.classList.toggle("found", this.found.has(box));
	}

	/** How much of a box has a match at or below it.
	 * @param {Box} whole */
	matchedShare(whole) {
		let width = 0, last = null;
		for (const box of this.found) {
			if (box.isWithin(whole) && !(last && box.isWithin(last))) {
				width += box.width;
				last = box;
			}
		}
		const percent = (100 * width / whole.width).toFixed(1);
		return `${this.isPartial && percent !== "100.0" ? "at least " : ""}${percent}%`;
	}

	describeMatches() {
		const all = `${this.matchedShare(this.boxes[0])} of ${graphs.length > 1 ? this.event : "all"}`;
		return this.zoomed.parent ? `${this.matchedShare(this.zoomed)} of ${this.zoomed.label}, ${all}` : all;
	}
}

/** @param {Element} parent @param {string} tag @param {Record<string, string>} attributes */
function addHtml(parent, tag, attributes) {
	const element = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
	for (const [name, value] of Object.entries(attributes))
		element.setAttribute(name, value);
	return parent.appendChild(element);
}

const graphs = Array.from(document.querySelectorAll(".graph"), element => new Graph(element))
	.filter(graph => graph.boxes.length);
const headings = Array.from(document.querySelectorAll("text.title, text.subtitle, text.caption, text.note"),
	element => ({ element: /** @type {SVGTextElement} */ (element), text: element.textContent || "" }));

const holder = picture.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "foreignObject"));
const bar = addHtml(holder, "div", { id: "bar" });
const input = /** @type {HTMLInputElement} */ (addHtml(bar, "input", {
	"id": "search", "aria-label": "Search", "placeholder": "/ to search: text or regex", "spellcheck": "false",
}));
const matched = addHtml(bar, "output", { id: "matched" });
const resetButton = addHtml(bar, "button", { id: "reset" });
const details = addHtml(bar, "div", { id: "details" });

/** Text that some name holds is text, as operator[] must be; all else is a regular expression.
 * @param {string} query @returns {(box: Box) => boolean} */
function matcherOf(query) {
	const text = query.toLowerCase(), inSlashes = /^\/.+\/$/.test(query);
	// Arguments that a label hides are searched only by a query that has some.
	const key = /[<(,]/.test(query) ? "name" : "label";
	const holdsText = (/** @type {Box} */ box) => box[key].toLowerCase().includes(text);
	if (!inSlashes && graphs.some(graph => graph.boxes.some(box => box.parent && holdsText(box))))
		return holdsText;
	const pattern = new RegExp(inSlashes ? query.slice(1, -1) : query, "i");
	return box => pattern.test(box.label);
}

function showMatches() {
	if (input.getAttribute("aria-invalid") === "true")
		matched.textContent = "No match, and not a valid pattern";
	else if (graphs.some(graph => graph.found.size))
		matched.textContent = graphs.map(graph => graph.describeMatches()).join("; ");
	else
		matched.textContent = input.value.trim() ? "No match" : "";
}

function search() {
	const query = input.value.trim();
	/** @type {(box: Box) => boolean} */
	let matches = () => false;
	input.removeAttribute("aria-invalid");
	try {
		matches = query ? matcherOf(query) : matches;
	} catch (error) {
		input.setAttribute("aria-invalid", "true");
	}
	graphs.forEach(graph => graph.mark(matches));
	showMatches();
}

function reset() {
	input.value = "";
	input.blur();
	search();
	graphs.forEach(graph => graph.zoom(graph.boxes[0]));
}

function pinToolbar() {
	holder.setAttribute("y", String(scrollY - TOOLBAR));
}

// The text keeps its size, and the boxes take the window's width.
function fit() {
	const { width } = picture.getBoundingClientRect();
	picture.setAttribute("viewBox", `0 ${-TOOLBAR} ${width} ${pictureHeight + TOOLBAR}`);
	for (const { element, text } of headings) {
		element.textContent = text;
		const share = (width - 2 * MARGIN) / element.getComputedTextLength();
		if (share < 1) {
			element.textContent = text.slice(0, Math.max(share * text.length * 0.95 - 1, 0)) + "…";
			element.appendChild(document.createElementNS(picture.namespaceURI, "title")).textContent = text;
		}
	}
	graphs.forEach(graph => graph.draw());
}

/** @param {KeyboardEvent} event @returns {boolean} Whether it was used. */
function press({ key, target }) {
	const focused = graphs.find(graph => graph.cursor.group === target);
	if (key === "Escape") {
		reset();
	} else if (target === input) {
		const graph = key === "Enter" && graphs.find(each => each.nextMatch(false));
		if (!graph)
			return false;
		graph.moveTo(graph.nextMatch(false));
	} else if (key === "/") {
		input.focus();
		input.select();
	} else if (focused) {
		return focused.press(key);
	} else if (key.startsWith("Arrow") && graphs.length) {
		graphs[0].moveTo(graphs[0].cursor);
	} else {
		return false;
	}
	return true;
}

for (const graph of graphs) {
	graph.cursor.group.setAttribute("tabindex", "0");
	for (const box of graph.boxes) {
		box.group.setAttribute("role", "button");
		box.group.addEventListener("mouseenter", () => details.textContent = box.title);
		box.group.addEventListener("mouseleave", () => details.textContent = HELP);
		box.group.addEventListener("click", () => {
			graph.zoom(box);
			graph.moveTo(box);
		});
	}
}
// Chromium makes a stop for Tab of any SVG element that listens for focus itself.
addEventListener("focusin", ({ target }) => {
	const graph = graphs.find(each => each.cursor.group === target);
	details.textContent = graph ? graph.cursor.title : HELP;
});
addEventListener("keydown", event => {
	if (!event.ctrlKey && !event.metaKey && !event.altKey && press(event))
		event.preventDefault();
});
addEventListener("resize", fit);
addEventListener("scroll", pinToolbar);
input.addEventListener("input", search);
resetButton.addEventListener("click", reset);
resetButton.textContent = "Reset";
details.textContent = HELP;
holder.setAttribute("width", "100%");
holder.setAttribute("height", String(TOOLBAR));
picture.setAttribute("width", "100%");
picture.setAttribute("height", String(pictureHeight + TOOLBAR));
pinToolbar();
fit();
