// The chosen function: its callers, its callees, and its source lines with their cost.
"use strict";

const MOST_CALLS = 50, CONTEXT_LINES = 3;
const CALL_MARGINS = 84, CALL_CHARACTER = 7.3; // pixels

/** @typedef {{self: number, total: number}} Cost */

class Detail {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		view.on(["costs", "looks", "chosen"], () => this.draw());
	}

	draw() {
		const { view } = this, { chosen, profile: { nodes, functions } } = view;
		const { func, parent } = nodes, known = chosen >= 0;
		part("#chosen").textContent = known ? view.nameOf(chosen) : "";
		part("#chosen").title = known ? functions[chosen].name : "";
		part("#chosen-cost").textContent = !known ? "" :
			`self ${view.formatWeight(view.selfOf[chosen])} · total ${view.formatWeight(view.totalOf[chosen])}`;
		this.drawCalls("#callers", node => func[node] === chosen ? func[parent[node]] : -1);
		this.drawCalls("#callees", node => known && func[parent[node]] === chosen ? func[node] : -1);
		this.drawSource();
	}

	/** @param {string} selector @param {(node: number) => number} otherOf */
	drawCalls(selector, otherOf) {
		const { view } = this, { functions } = view.profile;
		const sums = view.sumOnce(functions.length, otherOf);
		const others = Array.from(sums.keys()).filter(func => sums[func] && functions[func].kind !== KIND_THREAD)
			.sort((a, b) => sums[b] - sums[a]);
		const room = Math.max(20, Math.floor((part(".calls").clientWidth - CALL_MARGINS) / CALL_CHARACTER));
		const rows = others.slice(0, MOST_CALLS).map(func => {
			const row = make("button", "call", shareCell("span", view.share(sums[func]), view.share(view.totalOf[view.chosen])),
				make("span", "name", view.fullNames ? view.nameOf(func) : fitName(view.nameOf(func), room)));
			row.title = `${functions[func].name}\n${view.formatWeight(sums[func])}`;
			row.addEventListener("click", () => {
				view.choose(func);
				(part(`${selector} button`) || part(".calls button") || part("#source")).focus();
			});
			return row;
		});
		if (others.length !== rows.length || !rows.length)
			rows.push(make("p", "empty", rows.length ? `and ${others.length - MOST_CALLS} more` : "None"));
		part(selector).replaceChildren(...rows);
	}

	/** @returns {Map<number, Map<number, Cost>>} By file, then by line. */
	lineCosts() {
		const { view } = this, { nodes, sites, leafOf } = view.profile, self = new Float64Array(sites.func.length);
		const total = view.sumOnce(self.length, node => nodes.func[node] === view.chosen ? nodes.site[node] : -1);
		for (let node = 1; node < nodes.count; node++)
			self[nodes.site[leafOf[node]]] += view.self[node];
		const files = new Map();
		total.forEach((weight, site) => {
			const file = sites.file[site];
			if (weight && file >= 0 && sites.line[site])
				files.set(file, (files.get(file) || new Map()).set(sites.line[site], { self: self[site], total: weight }));
		});
		return files;
	}

	/** @param {SourceFile} file @param {Map<number, Cost>} costs */
	makeFile({ path, changed, lines = {} }, costs) {
		const { view } = this, numbers = new Set(costs.keys());
		for (const number of costs.keys())
			for (let near = number - CONTEXT_LINES; near <= number + CONTEXT_LINES; near++)
				if (near in lines)
					numbers.add(near);
		const sorted = Array.from(numbers).sort((a, b) => a - b);
		const texts = sorted.map(number => lines[number] || "");
		const indent = Math.min(...texts.filter(text => text.trim()).map(text => text.search(/\S/)));
		const name = printable(path), slash = name.lastIndexOf("/") + 1;
		const remark = changed ? "changed since the build · " : indent === Infinity ? "text not included · " : "";
		const element = make("div", "", make("p", "file", make("b", "", name.slice(slash)), ` ${remark}${name.slice(0, slash)}`),
			make("div", "line heads", ...["Self", "Total", "Line"].map(head => make("span", "", head))));
		sorted.forEach((number, i) => {
			const { self, total } = costs.get(number) || { self: 0, total: 0 };
			const cells = [self, total].map(weight => weight ? formatShare(view.share(weight)) : "");
			cells.push(String(number), texts[i].slice(indent));
			const row = make("div", "line", ...cells.map(text => make("span", "", text)));
			row.classList.toggle("costly", total > 0);
			row.classList.toggle("apart", i > 0 && number > sorted[i - 1] + 1 && number in lines);
			row.style.setProperty("--share", String(total / view.totalOf[view.chosen]));
			element.append(row);
		});
		return element;
	}

	drawSource() {
		const source = part("#source"), { files } = this.view.profile;
		const parts = Array.from(this.lineCosts(), ([file, costs]) => this.makeFile(files[file], costs));
		source.replaceChildren(make("div", "", ...parts));
		if (!parts.length && this.view.chosen >= 0)
			source.append(make("p", "empty", "No source lines: this code has no debug information."));

		const shareOf = (/** @type {HTMLElement} */ row) => Number(row.style.getPropertyValue("--share"));
		const [hottest] = Array.from(source.querySelectorAll("div")).filter(shareOf).sort((a, b) => shareOf(b) - shareOf(a));
		const hidden = hottest && hottest.offsetTop > source.clientHeight - 40;
		source.scrollTo(0, hidden ? hottest.offsetTop - source.clientHeight / 2 : 0);
	}
}
