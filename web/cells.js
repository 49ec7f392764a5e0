// The figures in lists of functions: a share, or in a comparison a change, on a tint that grows with it.
"use strict";

/** The size of what makeCostCell shows.
 * @param {Sums} sums @param {number} key */
function sizeOf(sums, key) {
	const change = sums.changeOf(key);
	return change ? Math.abs(change.after - change.before) : sums.weights[key];
}

/** @param {View} view @param {string} tag @param {Sums} sums @param {number} key
 * @param {number} most The size that has the full tint. */
function makeCostCell(view, tag, sums, key, most) {
	const change = sums.changeOf(key), weight = sums.weights[key];
	const text = !weight ? "" : change ? formatChange(view, change) : formatShare(view.share(weight));
	const cell = make(tag, change ? `cost ${verdictOf(change)}` : "cost", make("span", "", text));
	cell.style.setProperty("--share", String(Math.min(1, sizeOf(sums, key) / most)));
	return cell;
}

/** @param {View} view @param {Sums} sums @param {number} key */
function describeCost(view, sums, key) {
	const change = sums.changeOf(key);
	return change ? describeChange(view, change) : view.formatWeight(sums.weights[key]);
}

/** Its name, and a tag if it is inlined wherever it occurs.
 * @param {View} view @param {number} func */
function makeFunctionName(view, func) {
	return make("span", "function", makeSwatch(colourOfFunction(view, view.isDark(), func).fill), makeName(view.nameOf(func)),
		...view.selected.called[func] || !view.selected.total.weights[func] ? [] : [make("i", "tag")]);
}
