// The samples that the state selects, added up for the parts of the page.
"use strict";

class Selected {
	/** @param {Profile} profile @param {Tree} tree @param {State} state */
	constructor(profile, tree, state) {
		const { zoom, leaf, process, thread } = state, { functions } = profile;
		const ofEvent = profile.tracks.filter(track => track.event === state.event);
		const isChosen = (/** @type {Track} */ track) =>
			(!thread || track.thread === thread) && (!process || track.thread.process === process);
		const tracks = ofEvent.filter(isChosen);
		this.tree = tree;
		/** Of the nodes in the zoom; null if that is all. */
		this.mask = zoom.length || leaf.length ? tree.mask(zoom, leaf) : null;
		this.unzoomed = new Costs(measureSamples(profile, tree, tracks, state),
			profile.compares ? compareSamples(profile, tree, tracks, state) : null);
		this.costs = this.unzoomed.only(this.mask);

		/** By function. */
		this.self = this.costs.sums(measure => measure.sumSelf(functions.length, node => tree.func[node]), "rows");
		this.total = this.costs.sums(measure => measure.sumTotal(functions.length, node => tree.func[node]));
		/** What of its total a function has where it is not inlined. */
		this.called = this.costs.weight.sumTotal(functions.length, node => tree.inlined[node] ? -1 : tree.func[node]);

		/** @type {Map<Thread | Process | null, number>} Whichever thread is chosen. null has them all. */
		this.weights = new Map();
		this.samples = 0;
		for (const track of ofEvent) {
			const { weight, count } = sumTrack(profile, tree, track, state, this.mask);
			for (const holder of [track.thread, track.thread.process, null])
				this.weights.set(holder, (this.weights.get(holder) || 0) + weight);
			this.samples += isChosen(track) ? count : 0;
		}
	}

	/** The function with the most self cost, of those that a search found; -1 if there is none.
	 * @param {boolean[] | null} found */
	findHottest(found) {
		const { self, total } = this;
		return this.tree.functions.reduce((best, { kind }, func) => {
			const counts = total.weights[func] && kind < KIND_MARK && (!found || found[func]);
			const lead = !counts ? 0 : best < 0 ? 1 : rankOf(self, func) - rankOf(self, best) || breakTie(this, best, func);
			return lead > 0 ? func : best;
		}, -1);
	}

	/** @param {Thread | Process | null} holder */
	shareOf(holder) {
		return (this.weights.get(holder) || 0) / (this.weights.get(null) || 1);
	}
}

/** For ordering: by weight, or in a comparison by the size of the change, with noise last.
 * @param {Sums} sums @param {number} key */
function rankOf(sums, key) {
	const change = sums.changeOf(key), size = change ? Math.abs(change.after - change.before) : sums.weights[key];
	return change && change.isNoise ? -1 / (1 + size) : size;
}

/** Below 0 if the first function comes first.
 * @param {Selected} selected @param {number} a @param {number} b */
function breakTie({ self, total }, a, b) {
	return self.weights[b] - self.weights[a] || total.weights[b] - total.weights[a];
}

/** The zoom in a tree with other frames: the same place on the heaviest stack that it holds.
 * @param {Selected} selected @param {Tree} to @param {State} state */
function carryZoom({ tree: from, mask, costs: { weight } }, to, { zoom, leaf }) {
	if (!mask)
		return { zoom, leaf };
	const heaviest = weight.self.reduce((best, own, node) =>
		mask[node] && (!mask[best] || own > weight.self[best]) ? node : best, 0);
	const stack = [];
	for (let node = heaviest; node; node = from.parent[node])
		stack.push(node);
	// Of the profile's nodes that a node stands for, the first is its own frame, and the others are hidden below that.
	const pathTo = (/** @type {number} */ node) => to.pathTo(to.keptAbove[from.nodeOf.indexOf(node)] || 0);
	const outermost = stack[stack.indexOf(from.leafOf(heaviest)) + leaf.length - 1];
	const whole = to.pathTo(to.leafOf(to.nodeOf[from.nodeOf.indexOf(heaviest)] || 0));
	return {
		zoom: zoom.length ? pathTo(stack[stack.length - zoom.length]) : [],
		leaf: leaf.length ? whole.slice(Math.max(0, Math.min(pathTo(outermost).length, whole.length) - 1)).reverse() : [],
	};
}
