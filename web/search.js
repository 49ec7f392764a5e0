// Which functions a search finds, and the box in which it is typed.
"use strict";

class Search {
	/** @param {Profile} profile @param {State} state */
	constructor({ functions }, { search, fullNames }) {
		const query = search.trim(), isPattern = /^\/.+\/$/.test(query);
		// Arguments that a short name hides are searched only by a query that has some.
		const keys = /** @type {("name" | "brief")[]} */ (
			fullNames ? ["name"] : !isPattern && /[<(,]/.test(query) ? ["brief", "name"] : ["brief"]);
		this.isValid = true;
		/** @type {boolean[] | null} For each function. */
		this.found = null;
		try {
			const pattern = new RegExp(isPattern ? query.slice(1, -1) : query.replace(/\W/g, "\\$&"), "i");
			if (query)
				this.found = functions.map(func => keys.some(key => pattern.test(func[key])));
		} catch (error) {
			this.isValid = false;
		}
	}
}

/** @param {View} view */
function describeMatches(view) {
	const { found, isValid } = view.search, { costs } = view.selected, { func } = view.tree;
	if (!found)
		return isValid ? "" : "Not a valid pattern";
	const sums = costs.sums(measure => measure.sumTotal(1, node => found[func[node]] ? 0 : -1));
	const weight = sums.weights[0], change = sums.changeOf(0);
	return !weight ? "No match" : change ? `Matched: ${describeChange(view, change)}`
		: `${formatShare(view.share(weight))} of ${view.formatWeight(costs.whole)} matched`;
}

/** @param {View} view */
function runSearch(view) {
	const input = /** @type {HTMLInputElement} */ (part("#search"));
	input.addEventListener("input", () => view.set({ search: input.value }, input.value ? "search" : ""));
	view.on([...COST_KEYS, "search", "fullNames"], () => {
		if (input.value !== view.state.search)
			input.value = view.state.search;
		input.setAttribute("aria-invalid", String(!view.search.isValid));
		part("#matched").textContent = describeMatches(view);
	});
}
