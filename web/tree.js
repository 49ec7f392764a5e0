// The call tree as it is shown: the profile's, without the frames that a switch hides.
"use strict";

const NOT_CODE = ["[no stack]", "[unsampled]"];

/** Node 0 is the root, and the nodes from n + 1 up to end[n] are those below n. Siblings may share a function. */
class Tree {
	/** @param {Profile} profile @param {{inlined: boolean, own: boolean}} shown */
	constructor(profile, shown) {
		const { nodes, sites } = profile, room = shown.own ? 2 * nodes.count : nodes.count;
		this.functions = profile.functions;
		/** For each of the profile's nodes, the one here that has its samples. */
		this.nodeOf = new Int32Array(nodes.count);
		/** And the nearest that is at or above it. They differ only for a stack with no own code. */
		this.keptAbove = shown.own ? new Int32Array(nodes.count) : this.nodeOf;
		this.parent = new Int32Array(room);
		this.end = new Int32Array(room);
		this.site = new Int32Array(room).fill(-1);
		this.func = new Int32Array(room).fill(-1);
		this.inlined = new Uint8Array(room);
		/** For each node, the one whose self cost its samples are. As in `report`, that is never an inlined
		 * frame but its holder, and for a wait it is the call that blocked. */
		this.holder = new Int32Array(room);
		this.count = 1;

		if (shown.own) {
			this.addOwn(profile);
		} else {
			for (let node = 1; node < nodes.count; node++) {
				const site = nodes.site[node], above = this.nodeOf[nodes.parent[node]], inlined = sites.inlined[site] > 0;
				this.nodeOf[node] = inlined && !shown.inlined ? above : this.add(above, site, nodes.func[node], inlined);
			}
		}
		for (let node = this.count - 1; node >= 0; node--) {
			this.end[node] = Math.max(this.end[node], node + 1);
			this.end[this.parent[node]] = Math.max(this.end[this.parent[node]], this.end[node]);
		}
		this.findHolders();
	}

	/** @param {number} parent @param {number} site @param {number} func @param {boolean} inlined */
	add(parent, site, func, inlined) {
		this.parent[this.count] = parent;
		this.site[this.count] = site;
		this.func[this.count] = func;
		this.inlined[this.count] = Number(inlined);
		return this.count++;
	}

	/** As --own-code does: an inlined frame of the user's is a call like any other, and a stack that has none of
	 * theirs gets one frame that says so.
	 * @param {Profile} profile */
	addOwn({ nodes, sites, noOwnCode }) {
		const { keptAbove } = this;
		const hasCode = (/** @type {number} */ node) => node > 0 && this.functions[this.func[node]].kind < KIND_MARK;
		for (let node = 1; node < nodes.count; node++) {
			const site = nodes.site[node], func = nodes.func[node], { kind, name, isLabel } = this.functions[func];
			let above = keptAbove[nodes.parent[node]];
			const isKept = sites.own[site] || kind >= KIND_MARK || isLabel || NOT_CODE.includes(name);
			if ((!isKept || isLabel) && !hasCode(above)) {
				const last = this.count - 1;
				const standIn = this.func[last] === noOwnCode && this.parent[last] === above ? last
					: this.add(above, -1, noOwnCode, false);
				this.nodeOf[node] = standIn;
				above = isLabel ? standIn : above;
			}
			keptAbove[node] = isKept ? this.add(above, site, func, false) : above;
			if (isKept || hasCode(above))
				this.nodeOf[node] = keptAbove[node];
		}
	}

	findHolders() {
		const { parent, func, inlined, holder } = this;
		for (let node = 1; node < this.count; node++) {
			const above = parent[node];
			if (above && this.functions[func[node]].isLabel) {
				holder.fill(holder[above], node, this.end[node]);
				node = this.end[node] - 1;
			} else {
				holder[node] = above && inlined[node] ? holder[above] : node;
			}
		}
	}

	/** Where an inverted stack starts.
	 * @param {number} node */
	leafOf(node) {
		while (this.inlined[node] && this.holder[node] !== node)
			node = this.parent[node];
		return node;
	}

	/** The nodes at the end of a path of functions from the root.
	 * @param {number[]} path */
	follow(path) {
		let nodes = [0];
		for (const func of path) {
			const children = [];
			for (const node of nodes)
				for (let child = node + 1; child < this.end[node]; child = this.end[child])
					if (this.func[child] === func)
						children.push(child);
			nodes = children;
		}
		return nodes;
	}

	/** The functions from the root down to a node.
	 * @param {number} node */
	pathTo(node) {
		const path = [];
		for (; node; node = this.parent[node])
			path.push(this.func[node]);
		return path.reverse();
	}

	/** 1 for each node whose stack starts with one path, and ends with another, which goes up from the leaf.
	 * @param {number[]} start @param {number[]} end */
	mask(start, end) {
		const mask = new Uint8Array(this.count);
		for (const node of this.follow(start))
			mask.fill(1, node, this.end[node]);
		for (let node = 0; end.length && node < this.count; node++) {
			let depth = 0;
			for (let at = this.leafOf(node); mask[node] && this.func[at] === end[depth]; at = this.parent[at])
				depth++;
			mask[node] = Number(depth === end.length);
		}
		return mask;
	}
}
