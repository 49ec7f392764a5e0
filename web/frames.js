// The frames of the flame graph, and their places. A frame's children are worked out when it is first wide enough to see.
"use strict";

const NARROWEST_FRAME = 0.4; // pixels

class Frame {
	/** @param {Frame | null} parent @param {number} func */
	constructor(parent, func) {
		this.parent = parent;
		this.func = func;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.weight = 0;
		/** Whether it is inlined in all its stacks. */
		this.inlined = !!parent;
		/** @type {number[]} The nodes that it stands for. */
		this.nodes = [];
		/** @type {number[]} When inverted, the node whose samples reach each of those. */
		this.sources = [];
		/** @type {Frame[] | null} */
		this.children = null;
	}

	/** From below the root to itself. */
	path() {
		const frames = [];
		for (let frame = /** @type {Frame} */ (this); frame.parent; frame = frame.parent)
			frames.push(frame);
		return frames.reverse();
	}

	/** @param {Measure} measure */
	costIn({ self, total }) {
		return this.sources.length ? this.sources.reduce((sum, node) => sum + self[node], 0)
			: this.nodes.reduce((sum, node) => sum + total[node], 0);
	}
}

/** @typedef {{frame: Frame, x: number, width: number}} FrameBox
 * @typedef {{depth: number, count: number, x: number, width: number}} Crumbs A run of frames too narrow to draw. */

class Frames {
	/** A graph is cut down to the zoom of the other direction, and has its own zoom as its focus.
	 * @param {View} view */
	constructor({ tree, selected, state: { inverted, zoom, leaf, side } }) {
		const other = inverted ? zoom : leaf;
		this.tree = tree;
		this.inverted = inverted;
		this.costs = selected.unzoomed.only(!other.length ? null : inverted ? tree.mask(zoom, []) : tree.mask([], leaf));
		const { comparison, weight } = this.costs;
		/** What gives the widths. */
		this.measure = comparison && (side === "before" || side === "after") ? comparison[side] : weight;
		this.root = this.focus = new Frame(null, -1);
		this.root.weight = this.measure.total[0];
		this.root.nodes = [0];
		for (const func of inverted ? leaf : zoom)
			this.focus = this.childrenOf(this.focus).find(child => child.func === func) || new Frame(this.focus, func);
	}

	/** @param {Frame} frame @returns {Frame[]} */
	childrenOf(frame) {
		if (frame.children)
			return frame.children;
		const { tree, measure: { self, total } } = this;
		/** @type {Map<number, Frame>} */
		const children = new Map();
		const add = (/** @type {number} */ node, /** @type {number} */ source) => {
			// Widths may be of one side of a comparison, but a frame stands for the nodes of both.
			if (!node || !(this.inverted ? this.costs.weight.self[source] : this.costs.weight.total[node]))
				return;
			let child = children.get(tree.func[node]);
			if (!child)
				children.set(tree.func[node], child = new Frame(frame, tree.func[node]));
			child.weight += this.inverted ? self[source] : total[node];
			child.inlined = child.inlined && tree.inlined[node] > 0;
			child.nodes.push(node);
			if (this.inverted)
				child.sources.push(source);
		};
		if (!this.inverted)
			for (const node of frame.nodes)
				for (let child = node + 1; child < tree.end[node]; child = tree.end[child])
					add(child, child);
		else if (frame.parent)
			frame.nodes.forEach((node, i) => add(tree.parent[node], frame.sources[i]));
		else
			for (let node = 1; node < tree.count; node++)
				add(tree.leafOf(node), node);
		frame.children = Array.from(children.values()).sort((a, b) => b.weight - a.weight || a.func - b.func);
		return frame.children;
	}

	/** The depth of the last frame, from the focus down, that has nearly all of its weight. */
	trunkDepth() {
		let frame = this.focus;
		while (this.childrenOf(frame)[0]?.weight > 0.95 * this.focus.weight)
			frame = this.childrenOf(frame)[0];
		return frame.depth;
	}

	/** Row by row, and only so far down as `lastRow`: the rest is laid out as the user scrolls to it.
	 * @param {number} width @param {number} lastRow */
	layOut(width, lastRow) {
		const scale = width / this.focus.weight;
		/** @type {FrameBox[]} */
		const boxes = [this.root, ...this.focus.path()].map(frame => ({ frame, x: 0, width }));
		/** @type {Crumbs[]} */
		const crumbs = [];
		for (let i = boxes.length - 1; i < boxes.length && boxes[i].frame.depth < lastRow; i++) {
			const rest = { depth: boxes[i].frame.depth + 1, count: 0, x: boxes[i].x, width: 0 };
			for (const frame of this.childrenOf(boxes[i].frame)) {
				if (!frame.weight)
					break;
				if (frame.weight * scale < NARROWEST_FRAME) {
					rest.count++;
					rest.width += frame.weight * scale;
				} else {
					boxes.push({ frame, x: rest.x, width: frame.weight * scale });
					rest.x += frame.weight * scale;
				}
			}
			if (rest.width >= 1)
				crumbs.push(rest);
		}
		return { boxes, crumbs };
	}

	/** @param {Frame} frame */
	changeOf(frame) {
		return this.costs.change(measure => frame.costIn(measure), frame.parent ? "frames" : "total");
	}
}
