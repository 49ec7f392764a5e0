// The sortable table of functions.
"use strict";

const ROWS_AT_ONCE = 100;

class FunctionTable {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.body = part("#functions tbody");
		this.heads = Array.from(part("#functions").querySelectorAll("th"));
		this.key = "self";
		this.descending = true;
		this.limit = ROWS_AT_ONCE;
		/** @type {number[]} The function of each row. */
		this.shown = [];

		for (const head of this.heads) {
			head.addEventListener("click", () => {
				const key = head.dataset.sort || "";
				this.descending = key === this.key ? !this.descending : head.classList.contains("cost");
				this.key = key;
				this.draw();
			});
		}
		part("#more").addEventListener("click", () => {
			this.limit *= 3;
			this.draw();
		});
		this.body.addEventListener("keydown", event => this.press(event));
		view.on(["costs", "looks"], () => this.draw());
		view.on(["chosen"], () => this.mark());
	}

	/** @param {number} a @param {number} b */
	compare(a, b) {
		const { view, key } = this, { selfOf, totalOf, profile: { functions } } = view;
		const byText = (/** @type {string} */ x, /** @type {string} */ y) => x < y ? -1 : Number(x > y);
		const order = key === "self" ? selfOf[a] - selfOf[b]
			: key === "total" ? totalOf[a] - totalOf[b]
			: key === "name" ? byText(view.nameOf(a), view.nameOf(b))
			: byText(functions[a].image, functions[b].image);
		return (this.descending ? -order : order) || selfOf[b] - selfOf[a] || totalOf[b] - totalOf[a];
	}

	/** @param {number} func @param {number} mostSelf */
	makeRow(func, mostSelf) {
		const { view } = this, { name, image, kind } = view.profile.functions[func];
		const swatch = make("i", "swatch");
		const row = make("tr", "", shareCell("td", view.share(view.selfOf[func]), view.share(mostSelf)),
			shareCell("td", view.share(view.totalOf[func]), 1),
			make("td", "name", swatch, view.nameOf(func)), make("td", "image", image));
		swatch.style.background = view.colour(kind, 0);
		row.title = `${name}\nself ${view.formatWeight(view.selfOf[func])}, ` +
			`total ${view.formatWeight(view.totalOf[func])}`;
		row.addEventListener("click", () => view.choose(func));
		return row;
	}

	draw() {
		const { selfOf, totalOf, found, profile: { functions } } = this.view;
		const all = Array.from(functions.keys())
			.filter(func => totalOf[func] && functions[func].kind < KIND_MARK && (!found || found[func]))
			.sort((a, b) => this.compare(a, b));
		const hadFocus = this.body.contains(document.activeElement);
		this.shown = all.slice(0, this.limit);
		const mostSelf = selfOf.reduce((most, weight) => Math.max(most, weight), 1);
		this.body.replaceChildren(...this.shown.map(func => this.makeRow(func, mostSelf)));
		for (const head of this.heads)
			head.ariaSort = head.dataset.sort !== this.key ? "none" : this.descending ? "descending" : "ascending";
		part("#more").hidden = all.length <= this.limit;
		part("#more").textContent = `Show more of ${formatMany(all.length, "function")}`;
		this.mark();
		if (hadFocus && all.length)
			part("#functions [tabindex='0']").focus();
	}

	mark() {
		const chosen = this.shown.indexOf(this.view.chosen);
		this.body.querySelectorAll("tr").forEach((row, i) => {
			row.setAttribute("aria-current", String(i === chosen));
			row.tabIndex = i === Math.max(chosen, 0) ? 0 : -1;
		});
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		/** @type {Record<string, number>} */
		const moves = { Enter: 0, ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
		if (!(event.key in moves))
			return;
		const rows = Array.from(this.body.querySelectorAll("tr"));
		const next = clamp(rows.findIndex(row => row === event.target) + moves[event.key], 0, rows.length - 1);
		event.preventDefault();
		rows[next].focus();
		this.view.choose(this.shown[next]);
	}
}
