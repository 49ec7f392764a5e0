// The state, and the costs that follow from it. The parts of the page change the state, and draw when it changes.
"use strict";

/** @type {StateKey[]} What decides the tree. */
const TREE_KEYS = ["inlined", "own"];
/** @type {StateKey[]} What decides the lanes' bars. */
const SCOPE_KEYS = [...TREE_KEYS, "event", "state", "zoom", "leaf"];
/** @type {StateKey[]} What decides the figures. */
const COST_KEYS = [...SCOPE_KEYS, "process", "thread", "range"];
/** @type {StateKey[]} What decides how functions are listed. */
const LOOK_KEYS = ["search", "fullNames", "theme"];

class View {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.spelling = new StateSpelling(profile);
		this.address = new Address(text => this.arrive(text));
		/** @type {{keys: StateKey[], listener: (changed: StateKey[]) => void}[]} */
		this.listeners = [];
		/** @type {Map<string, Tree>} */
		this.trees = new Map();

		/** @type {Readonly<State>} */
		this.state = this.read(this.address.text());
		this.tree = this.treeOf(this.state);
		this.processes = listProcesses(profile, this.state.event);
		this.selected = new Selected(profile, this.tree, this.state);
		this.search = new Search(profile, this.state);
		this.hottest = this.selected.findHottest(this.search.found);
	}

	/** @param {StateKey[]} keys @param {(changed: StateKey[]) => void} listener */
	on(keys, listener) {
		this.listeners.push({ keys, listener });
	}

	/** A step that Back undoes. Changes that follow each other with the same gesture, as in typing, are one step.
	 * @param {Partial<State>} change @param {string} gesture */
	set(change, gesture = "") {
		const state = { ...this.state, ...change }, tree = this.treeOf(state);
		if (tree !== this.tree && !change.zoom)
			Object.assign(state, carryZoom(this.selected, tree, this.state));
		if (this.spelling.differences(state, this.state).length) {
			this.address.go(this.spelling.write(state), gesture);
			this.show(state);
		}
	}

	reset() {
		this.set({ ...this.spelling.read(""), theme: this.state.theme });
	}

	isReset() {
		return !this.spelling.write({ ...this.state, theme: "" });
	}

	/** @param {string} text Of an address, which may be old or mistyped: what does not apply is left out. */
	read(text) {
		const state = this.spelling.read(text), tree = this.treeOf(state);
		state.zoom = longestPrefix(state.zoom, zoom => tree.follow(zoom).length > 0);
		state.leaf = longestPrefix(state.leaf, leaf => tree.mask([], leaf).includes(1));
		if (state.thread)
			state.process = null;
		return state;
	}

	/** @param {string} text */
	arrive(text) {
		this.show(this.read(text));
		this.tidyAddress();
	}

	tidyAddress() {
		const text = this.spelling.write(this.state), given = this.address.text();
		if (text === given)
			return;
		const kept = new URLSearchParams(text), defaults = this.spelling.read("");
		const isLost = this.spelling.entries.some(([key, { write }]) =>
			![null, kept.get(key) ?? write(defaults[key])].includes(new URLSearchParams(given).get(key)));
		if (isLost)
			showToast("Part of the link does not apply to this profile");
		this.address.amend(text);
	}

	/** @param {State} state */
	show(state) {
		const changed = this.spelling.differences(state, this.state);
		this.state = state;
		this.tree = this.treeOf(state);
		if (changed.includes("event"))
			this.processes = listProcesses(this.profile, state.event);
		if (changed.some(key => COST_KEYS.includes(key)))
			this.selected = new Selected(this.profile, this.tree, state);
		if (changed.includes("search") || changed.includes("fullNames"))
			this.search = new Search(this.profile, state);
		this.hottest = this.selected.findHottest(this.search.found);
		this.announce(changed);
	}

	/** @param {StateKey[]} changed */
	announce(changed) {
		for (const { keys, listener } of this.listeners)
			if (keys.some(key => changed.includes(key)))
				listener(changed);
	}

	/** @param {State} state */
	treeOf(state) {
		const key = TREE_KEYS.map(each => state[each]).join(), tree = this.trees.get(key) || new Tree(this.profile, state);
		this.trees.set(key, tree);
		return tree;
	}

	/** The function that the details are of; -1 if there is none. */
	chosen() {
		const { chosen } = this.state;
		return this.isCode(chosen) && this.selected.total.weights[chosen] ? chosen : this.hottest;
	}

	/** @param {number} func */
	isCode(func) {
		return func >= 0 && this.profile.functions[func].kind < KIND_MARK;
	}

	/** @param {number} func */
	nameOf(func) {
		return func < 0 ? "all" : this.profile.functions[func][this.state.fullNames ? "name" : "brief"];
	}

	/** Of all that is selected.
	 * @param {number} weight */
	share(weight) {
		return weight / (this.selected.costs.whole || 1);
	}

	/** For a column: a count has no noun.
	 * @param {number} weight */
	formatAmount(weight) {
		return this.profile.events[this.state.event].nanoseconds ? formatTimeAmong(weight, this.selected.costs.whole)
			: formatCount(weight);
	}

	/** @param {number} weight */
	formatWeight(weight) {
		const { nanoseconds, sampled } = this.profile.events[this.state.event];
		return nanoseconds ? formatTime(weight) : sampled ? formatMany(weight, "event") : formatCount(weight);
	}

	isDark() {
		return this.state.theme ? this.state.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
	}
}

/** @param {number[]} path @param {(prefix: number[]) => boolean} exists */
function longestPrefix(path, exists) {
	let low = 0, high = path.length;
	while (low < high) {
		const middle = Math.ceil((low + high) / 2);
		[low, high] = exists(path.slice(0, middle)) ? [middle, high] : [low, middle - 1];
	}
	return path.slice(0, low);
}
