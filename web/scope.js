// The line above the graph: what the figures are limited to, with a way to undo each, and the legend.
"use strict";

/** @param {View} view @returns {[string, string, Partial<State>][]} A kind, a name, and what undoes it. */
function listLimits(view) {
	const { process, thread, range, state, zoom, leaf } = view.state;
	const last = (/** @type {number[]} */ path) => fitName(view.nameOf(path[path.length - 1]), 40);
	/** @type {([string, string, Partial<State>] | false | null)[]} */
	const limits = [
		process && ["process", processLabel(process), { process: null }],
		thread && ["thread", threadLabel(thread), { thread: null }],
		state >= 0 && ["state", STATE_NAMES[state], { state: -1 }],
		range && ["range", range.map(step => formatTime(step * view.profile.stepNs)).join(" – "), { range: null }],
		zoom.length > 0 && ["zoom", last(zoom), { zoom: [] }],
		leaf.length > 0 && ["leaf", last(leaf.slice(0, 1)) + (leaf.length > 1 ? ` from ${last(leaf)}` : ""), { leaf: [] }],
	];
	return limits.flatMap(limit => limit ? [limit] : []);
}

/** @param {View} view */
function showLimits(view) {
	const hadFocus = part("#limits").contains(document.activeElement);
	const chips = listLimits(view).map(([kind, name, undo]) => {
		const chip = makeButton("chip", () => view.set(undo), make("span", "", name));
		chip.dataset.kind = kind;
		chip.title = `Remove this ${kind === "leaf" ? "zoom of the inverted graph" : kind}`;
		return chip;
	});
	const hint = view.profile.steps > 1 ? "Click a frame to zoom, or drag on the timeline" : "Click a frame to zoom";
	part("#limits").replaceChildren(...chips.length ? chips : [make("span", "hint", hint)]);
	if (hadFocus)
		(chips[0] || part("#flame")).focus();
}

/** @param {View} view */
function showNotice(view) {
	const { hasStacks } = view.profile.events[view.state.event], isEmpty = !view.selected.costs.whole;
	part("#notice").hidden = hasStacks && !isEmpty;
	part("#notice").replaceChildren(...isEmpty ? [make("b", "", "No samples here."), " Remove one of the limits above."]
		: [make("b", "", "This recording has no stacks,"), " so it shows no callers. Record it with ",
			make("code", "", "tacho run"), " or ", make("code", "", "tacho record -g"), "."]);
}

/** @param {View} view */
function runScope(view) {
	const reset = part("#reset");
	reset.addEventListener("click", () => view.reset());
	view.on(view.spelling.entries.map(([key]) => key), () => reset.setAttribute("aria-disabled", String(view.isReset())));
	view.on([...COST_KEYS, "fullNames"], () => {
		showLimits(view);
		showNotice(view);
	});
	view.on([...TREE_KEYS, "search", "chosen", "theme"], () => showLegend("#legend", graphLegend(view)));
}
