// What the user has chosen, and the costs that follow from it. The parts of the page listen to it.
"use strict";

/** @typedef {"costs" | "looks" | "chosen"} Change */

class View {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		this.event = Math.max(0, profile.events.findIndex(event => event.samples > 0));
		/** @type {Track | null} */
		this.track = null;
		this.state = -1;
		/** @type {[number, number] | null} In steps, without the second. */
		this.range = null;
		this.fullNames = false;
		this.dark = false;
		/** @type {boolean[] | null} For each function, during a search. */
		this.found = null;
		this.chosen = -1;

		/** The weight of each node: alone, and with those below it. */
		this.self = this.total = new Float64Array(0);
		/** The same for each function. */
		this.selfOf = this.totalOf = new Float64Array(0);
		this.samples = 0;
		/** @type {Record<Change, (() => void)[]>} */
		this.listeners = { costs: [], looks: [], chosen: [] };
	}

	/** @param {Change[]} changes @param {() => void} listener */
	on(changes, listener) {
		for (const change of changes)
			this.listeners[change].push(listener);
	}

	/** @param {Change} change */
	changed(change) {
		if (change === "costs")
			this.addUp();
		for (const listener of this.listeners[change])
			listener();
	}

	/** @param {number} func */
	choose(func) {
		if (func < 0 || this.profile.functions[func].kind >= KIND_MARK)
			return;
		this.chosen = func;
		this.changed("chosen");
	}

	/** The event's tracks, the heaviest first. */
	tracks() {
		return this.profile.tracks.filter(track => track.event === this.event)
			.sort((a, b) => b.weight - a.weight);
	}

	addUp() {
		const { nodes, samples, functions, leafOf } = this.profile;
		const self = new Float64Array(nodes.count), { state, range } = this;
		let count = 0;
		for (const { first, end } of this.track ? [this.track] : this.tracks()) {
			for (let i = first; i < end; i++) {
				if (state >= 0 && samples.state[i] !== state)
					continue;
				if (range && (samples.step[i] < range[0] || samples.step[i] >= range[1]))
					continue;
				self[samples.node[i]] += samples.weight[i];
				count += samples.count[i];
			}
		}
		const total = self.slice(), selfOf = new Float64Array(functions.length);
		for (let node = nodes.count - 1; node > 0; node--) {
			total[nodes.parent[node]] += total[node];
			selfOf[nodes.func[leafOf[node]]] += self[node];
		}
		Object.assign(this, { self, total, selfOf, samples: count });
		this.totalOf = this.sumOnce(functions.length, node => nodes.func[node]);
		if (!this.totalOf[this.chosen])
			this.chosen = selfOf.reduce((best, cost, func) => cost > (selfOf[best] || 0) ? func : best, -1);
	}

	/** Adds up nodes by a key, or none for -1. A stack that has a key twice counts for it once.
	 * @param {number} keys @param {(node: number) => number} keyOf */
	sumOnce(keys, keyOf) {
		const { count, end } = this.profile.nodes, total = this.total;
		const sums = new Float64Array(keys), countedUntil = new Int32Array(keys);
		for (let node = 1; node < count; node = total[node] ? node + 1 : end[node]) {
			const key = keyOf(node);
			if (key >= 0 && node >= countedUntil[key]) {
				sums[key] += total[node];
				countedUntil[key] = end[node];
			}
		}
		return sums;
	}

	/** @param {number} weight */
	share(weight) {
		return weight / (this.total[0] || 1);
	}

	/** @param {number} weight */
	formatWeight(weight) {
		const event = this.profile.events[this.event];
		return !event || event.nanoseconds ? formatTime(weight)
			: event.sampled ? formatMany(weight, "event") : formatCount(weight);
	}

	/** @param {number} func */
	nameOf(func) {
		return func < 0 ? "all" : this.profile.functions[func][this.fullNames ? "name" : "brief"];
	}

	/** @param {number} kind @param {number} variety Any number; it picks a shade. */
	colour(kind, variety) {
		const [, hue, hues, saturation] = KINDS[kind], shade = (variety >>> 16) % 10;
		return this.dark ? `hsl(${hue + variety % hues},${saturation * 0.7}%,${29 + shade * 0.7}%)`
			: `hsl(${hue + variety % hues},${saturation}%,${70 + shade}%)`;
	}

	/** @param {number} func */
	colourOf(func) {
		return this.colour(func < 0 ? KIND_THREAD : this.profile.functions[func].kind,
			Math.imul(func, 0x9e3779b1) >>> 1);
	}
}
