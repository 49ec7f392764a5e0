// The flame graph. A frame's children are worked out when it is first wide enough to be seen.
"use strict";

const FLAME_ROW = 18, FLAME_NARROWEST = 0.4, FLAME_INSET = 12;

class Frame {
	/** @param {Frame | null} parent @param {number} func */
	constructor(parent, func) {
		this.parent = parent;
		this.func = func;
		/** @type {number} */
		this.depth = parent ? parent.depth + 1 : 0;
		this.weight = 0;
		/** @type {number[]} The nodes that it stands for. */
		this.nodes = [];
		/** @type {number[]} When inverted, the weight that reaches each of those. */
		this.weights = [];
		/** @type {Frame[] | null} */
		this.children = null;
	}

	/** From the root to itself. */
	path() {
		const frames = [];
		for (let frame = /** @type {Frame | null} */ (this); frame; frame = frame.parent)
			frames.push(frame);
		return frames.reverse();
	}
}

class Flame {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.element = part("#flame");
		this.inverted = false;
		this.root = this.focus = this.cursor = new Frame(null, -1);
		/** @type {{frame: Frame, x: number, width: number}[]} As last drawn. */
		this.boxes = [];
		/** @type {{depth: number, count: number, x: number, width: number}[]} Runs of frames too narrow to draw. */
		this.crumbs = [];

		const canvas = part("#flame canvas");
		canvas.addEventListener("click", event => {
			const frame = this.frameAt(event);
			if (frame)
				this.zoom(frame);
		});
		canvas.addEventListener("pointermove", event => this.showTip(this.frameAt(event), event));
		canvas.addEventListener("pointerleave", () => part("#tip").hidden = true);
		this.element.addEventListener("keydown", event => this.press(event));
		for (const type of ["scroll", "focus", "blur"])
			this.element.addEventListener(type, () => this.draw());
		new ResizeObserver(() => this.draw()).observe(this.element);
		part("#unzoom").addEventListener("click", () => {
			this.zoom(this.root);
			this.element.focus();
		});
		view.on(["costs"], () => this.rebuild(this.focus.path().slice(1)));
		view.on(["looks", "chosen"], () => this.draw());
	}

	/** @param {boolean} inverted */
	invert(inverted) {
		this.inverted = inverted;
		this.element.scrollTop = 0;
		this.rebuild([]);
	}

	/** @param {Frame[]} path Of an older graph: stay zoomed on as much of it as is still there. */
	rebuild(path) {
		this.root = this.focus = new Frame(null, -1);
		this.root.weight = this.view.total[0];
		this.root.nodes = [0];
		for (const old of path) {
			const frame = this.childrenOf(this.focus).find(child => child.func === old.func);
			if (!frame)
				break;
			this.focus = frame;
		}
		this.cursor = this.focus;
		this.draw();
	}

	/** @param {Frame} frame @returns {Frame[]} */
	childrenOf(frame) {
		if (frame.children)
			return frame.children;
		const { nodes } = this.view.profile, { self, total } = this.view;
		/** @type {Map<number, Frame>} */
		const children = new Map();
		const add = (/** @type {number} */ node, /** @type {number} */ weight) => {
			if (!node || !weight)
				return;
			let child = children.get(nodes.func[node]);
			if (!child)
				children.set(nodes.func[node], child = new Frame(frame, nodes.func[node]));
			child.weight += weight;
			child.nodes.push(node);
			if (this.inverted)
				child.weights.push(weight);
		};
		if (!this.inverted)
			for (const node of frame.nodes)
				for (let child = node + 1; child < nodes.end[node]; child = nodes.end[child])
					add(child, total[child]);
		else if (frame.parent)
			frame.nodes.forEach((node, i) => add(nodes.parent[node], frame.weights[i]));
		else
			self.forEach((weight, node) => add(node, weight));
		frame.children = Array.from(children.values()).sort((a, b) => b.weight - a.weight || a.func - b.func);
		return frame.children;
	}

	/** Only so far down as `lastRow`: the rest is laid out as the user scrolls to it.
	 * @param {number} width @param {number} lastRow */
	layOut(width, lastRow) {
		const path = this.focus.path(), scale = width / this.focus.weight;
		this.boxes = this.root.weight ? path.map(frame => ({ frame, x: 0, width })) : [];
		this.crumbs = [];
		for (let i = path.length - 1; i < this.boxes.length && this.boxes[i].frame.depth < lastRow; i++) {
			const rest = { depth: this.boxes[i].frame.depth + 1, count: 0, x: this.boxes[i].x, width: 0 };
			for (const frame of this.childrenOf(this.boxes[i].frame)) {
				if (frame.weight * scale < FLAME_NARROWEST) {
					rest.count++;
					rest.width += frame.weight * scale;
				} else {
					this.boxes.push({ frame, x: rest.x, width: frame.weight * scale });
					rest.x += frame.weight * scale;
				}
			}
			if (rest.width >= 1)
				this.crumbs.push(rest);
		}
		return this.boxes.length ? this.boxes[this.boxes.length - 1].frame.depth + 1 : 0;
	}

	draw() {
		const { element, view } = this, height = element.clientHeight;
		const width = Math.max(1, element.clientWidth - FLAME_INSET);
		const rows = this.layOut(width, Math.max((element.scrollTop + 3 * height) / FLAME_ROW, this.cursor.depth) + 1);
		part("#flame > div").style.height = `${(rows + 1) * FLAME_ROW}px`;
		part("#unzoom").hidden = this.focus === this.root;
		part("#unzoom").textContent = `✕ ${view.nameOf(this.focus.func)}`;

		const context = freshCanvas(element, width, height), top = element.scrollTop;
		const ink = themed("--ink"), found = themed("--found");
		context.font = `11px ${themed("--mono")}`;
		context.strokeStyle = ink;
		const character = context.measureText("m").width;
		for (const box of this.boxes) {
			const { frame } = box, y = frame.depth * FLAME_ROW - top;
			if (y < -FLAME_ROW || y > height)
				continue;
			const x = Math.round(box.x), span = Math.round(box.x + box.width) - x;
			const match = view.found && view.found[frame.func];
			const faded = frame.depth < this.focus.depth || (view.found && !match);
			context.globalAlpha = faded ? 0.45 : 1;
			context.fillStyle = match ? found : view.colourOf(frame.func);
			context.fillRect(x, y, span > 2 ? span - 1 : span, FLAME_ROW - 1);
			context.globalAlpha = faded ? 0.75 : 1;
			context.fillStyle = ink;
			if (span > 4 * character + 8)
				context.fillText(fitName(view.nameOf(frame.func), Math.floor((span - 8) / character)),
					x + 4, y + 12.5, span - 6);
			if (frame === this.cursor && element.matches(":focus-visible")) {
				context.lineWidth = 2;
				context.strokeRect(x + 1, y + 1, Math.max(span - 3, 1), FLAME_ROW - 3);
			}
		}
		context.globalAlpha = 1;
		this.drawCrumbs(context, top);
		if (!this.boxes.length)
			context.fillText("No samples here.", 0, 20);
	}

	/** Left blank, their room would pass for their caller's own time.
	 * @param {CanvasRenderingContext2D} context @param {number} top */
	drawCrumbs(context, top) {
		context.fillStyle = themed("--rule");
		for (const { depth, x, width } of this.crumbs)
			context.fillRect(Math.round(x), depth * FLAME_ROW - top, Math.round(width), FLAME_ROW - 1);
		context.fillStyle = themed("--faint");
		for (const { depth, count, x, width } of this.crumbs)
			if (width > 90)
				context.fillText(`${formatCount(count)} more`, x + 4, depth * FLAME_ROW - top + 12.5);
	}

	/** @param {MouseEvent} event */
	frameAt(event) {
		const row = Math.floor((event.offsetY + this.element.scrollTop) / FLAME_ROW), at = event.offsetX;
		const hit = this.boxes.find(box => box.frame.depth === row && at >= box.x && at < box.x + box.width);
		return hit && hit.frame;
	}

	/** @param {Frame} frame */
	costOf(frame) {
		return `${formatShare(this.view.share(frame.weight))} · ${this.view.formatWeight(frame.weight)}`;
	}

	/** @param {Frame | undefined} frame @param {MouseEvent} at */
	showTip(frame, at) {
		const { functions, sites, nodes } = this.view.profile;
		if (!frame) {
			showTip(at);
			return;
		}
		const { name, image, kind } = functions[frame.func] || { name: "all", image: "", kind: 0 };
		const inlined = frame.nodes.every(node => sites.inlined[nodes.site[node]]);
		showTip(at, make("p", "name", name), make("p", "", make("b", "", this.costOf(frame)),
			make("span", "", kind === KIND_THREAD ? "thread" : inlined ? `inlined in ${image}` : image)));
	}

	/** @param {Frame} frame */
	zoom(frame) {
		this.focus = frame;
		this.moveTo(frame);
	}

	/** @param {Frame} frame */
	moveTo(frame) {
		const { element } = this, y = frame.depth * FLAME_ROW;
		this.cursor = frame;
		this.draw();
		element.scrollTop = clamp(element.scrollTop, y + 2 * FLAME_ROW - element.clientHeight, y);
		part("#spoken").textContent = `${this.view.nameOf(frame.func)}: ${this.costOf(frame)}`;
		this.view.choose(frame.func);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const frames = this.boxes.map(box => box.frame), { cursor } = this;
		const row = frames.filter(frame => frame.depth === cursor.depth);
		/** @type {Record<string, Frame | null | undefined>} */
		const moves = {
			ArrowUp: cursor.parent,
			ArrowDown: frames.find(frame => frame.parent === cursor),
			ArrowLeft: row[row.indexOf(cursor) - 1],
			ArrowRight: row[row.indexOf(cursor) + 1],
		};
		if (event.key === "Enter")
			this.zoom(cursor);
		else if (event.key in moves && !event.altKey)
			this.moveTo(moves[event.key] || cursor);
		else
			return;
		event.preventDefault();
	}
}
