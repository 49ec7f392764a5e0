// Adding up samples: by node, by function, and by anything else.
"use strict";

/** One quantity of the samples, such as their weight, over a tree. */
class Measure {
	/** @param {Tree} tree @param {Float64Array} self Of each node alone. */
	constructor(tree, self) {
		this.tree = tree;
		this.self = self;
		/** Of each node with those below it. */
		this.total = self.slice();
		for (let node = tree.count - 1; node > 0; node--)
			this.total[tree.parent[node]] += this.total[node];
	}

	/** @param {Uint8Array} mask */
	only(mask) {
		const self = this.self.slice();
		for (let node = 0; node < self.length; node++)
			self[node] *= mask[node];
		return new Measure(this.tree, self);
	}

	/** Adds up self costs by a key of the node that they belong to, or none for -1.
	 * @param {number} keys @param {(node: number) => number} keyOf */
	sumSelf(keys, keyOf) {
		const { count, holder } = this.tree, { self } = this, sums = new Float64Array(keys);
		for (let node = 1; node < count; node++) {
			const key = self[node] ? keyOf(holder[node]) : -1;
			if (key >= 0)
				sums[key] += self[node];
		}
		return sums;
	}

	/** Adds up totals likewise. A stack that has a key twice counts for it once.
	 * @param {number} keys @param {(node: number) => number} keyOf */
	sumTotal(keys, keyOf) {
		const { count, end } = this.tree, { total } = this;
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
}

/** A weight for each key; in a comparison it is that of both sides, and there is a change too.
 * @typedef {{weights: ArrayLike<number>, changeOf: (key: number) => Change | null}} Sums */

/** The weight of some samples, and in a comparison, the measures that tell how it changed. */
class Costs {
	/** @param {Measure} weight @param {Comparison | null} comparison */
	constructor(weight, comparison) {
		this.weight = weight;
		this.comparison = comparison;
		this.whole = weight.total[0];
	}

	/** @param {Uint8Array | null} mask */
	only(mask) {
		return mask ? new Costs(this.weight.only(mask), this.comparison && this.comparison.only(mask)) : this;
	}

	/** @param {(measure: Measure) => ArrayLike<number>} sumsOf @param {keyof NoiseRules} rule @returns {Sums} */
	sums(sumsOf, rule = "frames") {
		return { weights: sumsOf(this.weight), changeOf: this.comparison?.changes(sumsOf, rule) ?? (() => null) };
	}

	/** @param {(measure: Measure) => number} read @param {keyof NoiseRules} rule */
	change(read, rule = "frames") {
		return this.comparison && this.comparison.changes(measure => [read(measure)], rule)(0);
	}
}

/** Which samples count: those of one state, or -1 for any, and those in a range of steps.
 * @typedef {{state: number, range: [number, number] | null}} SampleFilter */

/** The places of a track's samples that are in a range. They are in order of time.
 * @param {Profile} profile @param {Track} track @param {SampleFilter["range"]} range */
function samplesIn({ samples }, { first, end }, range) {
	return !range ? [first, end] : range.map(step => {
		let low = first, high = end;
		while (low < high) {
			const middle = (low + high) >>> 1;
			[low, high] = samples.step[middle] < step ? [middle + 1, high] : [low, middle];
		}
		return low;
	});
}

/** @param {Profile} profile @param {Tree} tree @param {Track[]} tracks @param {SampleFilter} filter */
function measureSamples(profile, tree, tracks, { state, range }) {
	const { samples } = profile, self = new Float64Array(tree.count);
	for (const track of tracks) {
		const [first, end] = samplesIn(profile, track, range);
		for (let i = first; i < end; i++)
			if (state < 0 || samples.state[i] === state)
				self[tree.nodeOf[samples.node[i]]] += samples.weight[i];
	}
	return new Measure(tree, self);
}

/** @param {Profile} profile @param {Tree} tree @param {Track} track @param {SampleFilter} filter
 * @param {Uint8Array | null} mask Of the nodes that count. */
function sumTrack(profile, tree, track, { state, range }, mask) {
	const { samples } = profile, [first, end] = samplesIn(profile, track, range), sum = { weight: 0, count: 0 };
	for (let i = first; i < end; i++) {
		if ((state < 0 || samples.state[i] === state) && (!mask || mask[tree.nodeOf[samples.node[i]]])) {
			sum.weight += samples.weight[i];
			sum.count += samples.count[i];
		}
	}
	return sum;
}
