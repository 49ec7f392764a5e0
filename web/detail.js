// The chosen function: its cost, its callers and its callees.
"use strict";

const MOST_CALLS = 50;

class Detail {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		view.on([...COST_KEYS, ...LOOK_KEYS, "chosen"], () => this.draw());
	}

	draw() {
		const { view } = this, { func, parent } = view.tree, { self, total } = view.selected;
		const chosen = view.chosen(), known = chosen >= 0;
		part("#chosen").replaceChildren(...known ? [makeFunctionName(view, chosen)] : []);
		part("#chosen").title = known ? view.profile.functions[chosen].name : "";
		part("#chosen-cost").textContent = !known ? "" : view.profile.compares ? `total ${describeCost(view, total, chosen)}`
			: `self ${describeCost(view, self, chosen)} · total ${describeCost(view, total, chosen)}`;
		this.drawCalls("#callers", node => known && func[node] === chosen ? parent[node] : 0);
		this.drawCalls("#callees", node => known && func[parent[node]] === chosen ? node : 0);
	}

	/** For each function, where it is: the file and line of its heaviest node.
	 * @param {(node: number) => number} otherOf */
	findPlaces(otherOf) {
		const { tree, profile: { sites, files }, selected: { costs } } = this.view;
		const weights = costs.weight.sumTotal(sites.count, node => tree.site[otherOf(node)]);
		/** @type {Map<number, number>} */
		const heaviest = new Map();
		weights.forEach((weight, site) => {
			if (weight && sites.file[site] >= 0 && weight >= weights[heaviest.get(sites.func[site]) ?? site])
				heaviest.set(sites.func[site], site);
		});
		return new Map(Array.from(heaviest, ([func, site]) =>
			[func, printable(baseName(files[sites.file[site]].path)) + (sites.line[site] ? `:${sites.line[site]}` : "")]));
	}

	/** @param {string} selector @param {(node: number) => number} otherOf The caller or callee; 0 for none. */
	drawCalls(selector, otherOf) {
		const { view } = this, { functions, events } = view.profile, { costs, total } = view.selected;
		const sums = costs.sums(measure => measure.sumTotal(functions.length, node => view.tree.func[otherOf(node)]));
		const others = Array.from(functions.keys()).filter(func => sums.weights[func] && functions[func].kind !== KIND_THREAD)
			.sort((a, b) => rankOf(sums, b) - rankOf(sums, a));
		const shown = others.slice(0, MOST_CALLS), names = shown.map(func => view.nameOf(func));
		const namesakes = names.map((name, i) => shown.filter((_, j) => j !== i && names[j] === name));
		const isVague = names.map((name, i) => namesakes[i].length || NAMELESS.test(name.slice(name.lastIndexOf(":") + 1)));
		const places = isVague.some(Boolean) ? this.findPlaces(otherOf) : new Map();
		const most = costs.comparison ? Math.max(1, ...shown.map(func => sizeOf(sums, func))) : total.weights[view.chosen()];
		const rows = shown.map((func, i) => {
			const { name } = functions[func], row = makeButton("call", () => {
				view.set({ chosen: func });
				(part(`${selector} button`) || part(".calls button") || part("#source")).focus({ preventScroll: true });
			}, makeCostCell(view, "span", sums, func, most), makeFunctionName(view, func));
			if (isVague[i])
				row.append(make("span", "place", tellApart(view, func, namesakes[i], places)));
			row.title = `${name}\n${describeCost(view, sums, func)}`;
			return row;
		});
		if (others.length > rows.length || !rows.length)
			rows.push(make("p", "empty", rows.length ? `and ${others.length - MOST_CALLS} more`
				: events[view.state.event].hasStacks ? "None" : "Not recorded"));
		part(selector).replaceChildren(...rows);
	}
}

/** Its place; or if a namesake has that too, its full name from the word in which they differ.
 * @param {View} view @param {number} func @param {number[]} namesakes @param {Map<number, string>} places */
function tellApart({ profile: { functions } }, func, namesakes, places) {
	const { name, image } = functions[func], placeOf = (/** @type {number} */ each) => places.get(each) || functions[each].image;
	const twins = namesakes.filter(other => placeOf(other) === placeOf(func)).map(other => functions[other].name);
	let shared = 0;
	while (shared < name.length && twins.some(twin => twin.startsWith(name.slice(0, shared + 1))))
		shared++;
	return !twins.length ? placeOf(func) : twins.includes(name) ? image : `…${name.slice(name.slice(0, shared).search(/\w*$/))}`;
}
