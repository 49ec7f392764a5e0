// The sortable table of functions.
"use strict";

const ROWS_AT_ONCE = 100;

class FunctionTable {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.body = part("#functions tbody");
		this.limit = ROWS_AT_ONCE;
		/** @type {number[]} The function of each row. */
		this.shown = [];

		for (const head of part("#functions").querySelectorAll(view.profile.compares ? "th.single" : "th.compared"))
			head.remove();
		this.heads = Array.from(part("#functions").querySelectorAll("th"));
		for (const head of this.heads) {
			const key = head.dataset.sort || "";
			head.addEventListener("click", () => view.set({ sort: view.state.sort === key ? `-${key}` : key }));
		}
		part("#more").addEventListener("click", () => {
			this.limit *= 3;
			this.draw();
		});
		this.body.addEventListener("keydown", event => this.press(event));
		view.on([...COST_KEYS, ...LOOK_KEYS, "sort"], () => this.draw());
		view.on(["chosen"], () => {
			this.mark();
			this.scrollToChosen();
		});
	}

	/** What the rows are in ascending order of.
	 * @param {string} column @returns {(func: number) => number | string} */
	keyOf(column) {
		const { view } = this, { self, total } = view.selected;
		if (column === "before" || column === "after")
			return func => -(self.changeOf(func)?.[column] ?? 0);
		return column === "name" ? func => view.nameOf(func)
			: column === "image" ? func => view.profile.functions[func].image
			: func => -rankOf(column === "total" ? total : self, func);
	}

	listFunctions() {
		const { view } = this, { total } = view.selected, { found } = view.search, { sort } = view.state;
		const keyOf = this.keyOf(sort.replace("-", "")), sign = sort.startsWith("-") ? -1 : 1;
		return Array.from(view.profile.functions.keys())
			.filter(func => total.weights[func] && view.isCode(func) && (!found || found[func]))
			.map(func => ({ func, key: keyOf(func) }))
			.sort((a, b) => sign * (a.key < b.key ? -1 : Number(a.key > b.key)) || breakTie(view.selected, a.func, b.func))
			.map(row => row.func);
	}

	/** @param {number} func @param {number[]} most The sizes of self and total that have the full tint. */
	makeRow(func, most) {
		const { view } = this, { self, total } = view.selected, { name, image } = view.profile.functions[func];
		const change = self.changeOf(func), sides = change ? [change.before, change.after] : [];
		const row = make("tr", "", ...sides.map(weight => make("td", "amount", weight ? view.formatAmount(weight) : "")),
			makeCostCell(view, "td", self, func, most[0]), makeCostCell(view, "td", total, func, most[1]),
			make("td", "", makeFunctionName(view, func)), make("td", "image", image));
		row.title = `${name}\n${image}\nself ${describeCost(view, self, func)}\ntotal ${describeCost(view, total, func)}`;
		row.addEventListener("click", () => view.set({ chosen: func }));
		return row;
	}

	draw() {
		const { view } = this, { self, total, costs } = view.selected, { sort } = view.state, all = this.listFunctions();
		const hadFocus = this.body.contains(document.activeElement);
		const most = [self, total].map(sums =>
			view.profile.functions.reduce((size, _, func) => Math.max(size, sizeOf(sums, func)), 1));
		this.shown = all.slice(0, this.limit);
		this.body.replaceChildren(...this.shown.map(func =>
			this.makeRow(func, costs.comparison ? most : [most[0], costs.whole])));
		for (const head of this.heads) {
			const isDescending = head.classList.contains("number") !== sort.startsWith("-");
			head.setAttribute("aria-sort",
				head.dataset.sort !== sort.replace("-", "") ? "none" : isDescending ? "descending" : "ascending");
		}
		part("#table-whole").textContent = costs.comparison ? "" : `shares of ${view.formatWeight(costs.whole)}`;
		part("#no-functions").hidden = all.length > 0;
		part("#more").hidden = all.length <= this.limit;
		part("#more").textContent = `Show more of ${formatMany(all.length, "function")}`;
		this.mark();
		if (hadFocus && all.length)
			part("#functions [tabindex='0']").focus();
	}

	mark() {
		const chosen = this.shown.indexOf(this.view.chosen());
		this.body.querySelectorAll("tr").forEach((row, i) => {
			row.setAttribute("aria-current", String(i === chosen));
			row.tabIndex = i === Math.max(chosen, 0) ? 0 : -1;
		});
	}

	/** Within the table only: on a small screen, the page must stay where it is. */
	scrollToChosen() {
		const holder = part("#functions"), row = this.body.querySelectorAll("tr")[this.shown.indexOf(this.view.chosen())];
		if (row)
			holder.scrollTop = clamp(holder.scrollTop, row.offsetTop + row.offsetHeight - holder.clientHeight,
				row.offsetTop - this.heads[0].offsetHeight);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const rows = Array.from(this.body.querySelectorAll("tr")), from = rows.findIndex(row => row === event.target);
		const to = event.key === "Enter" ? from : moveInList(event, from, rows.length);
		if (to === null)
			return;
		event.preventDefault();
		rows[to].focus();
		this.view.set({ chosen: this.shown[to] }, "choose");
	}
}
