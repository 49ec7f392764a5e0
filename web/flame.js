// The flame graph: drawing it, and its pointer and keys.
"use strict";

const FLAME_ROW = 19, FLAME_ROWS_ABOVE = 2;

class Flame {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.element = part("#flame");
		this.frames = new Frames(view);
		this.cursor = this.frames.focus;
		/** @type {Frame | undefined} */
		this.hovered = undefined;
		/** @type {FrameBox[]} As last drawn. */
		this.boxes = [];

		const canvas = part("#flame canvas");
		canvas.addEventListener("click", event => {
			const frame = this.frameAt(event);
			if (frame)
				this.zoom(frame);
			showTip(event);
		});
		canvas.addEventListener("pointermove", event => this.hover(this.frameAt(event), event));
		canvas.addEventListener("pointerleave", event => this.hover(undefined, event));
		this.element.addEventListener("keydown", event => this.press(event));
		for (const type of ["scroll", "focus", "blur"])
			this.element.addEventListener(type, () => this.draw());
		new ResizeObserver(() => this.draw()).observe(this.element);
		view.on([...COST_KEYS, ...LOOK_KEYS, "inverted", "side", "chosen"], changed => this.update(changed));
	}

	/** @param {StateKey[]} changed */
	update(changed) {
		const has = (/** @type {StateKey[]} */ keys) => keys.some(key => changed.includes(key));
		if (has([...COST_KEYS, "inverted", "side"])) {
			this.frames = new Frames(this.view);
			this.cursor = this.frames.focus;
			this.hovered = undefined;
		}
		this.draw(has([...TREE_KEYS, "event", "inverted", "zoom", "leaf"]) ? this.rowForFork()
			: has(["chosen"]) && document.activeElement !== this.element ? this.rowForChosen() : undefined);
	}

	/** The row to scroll to: deep stacks start with many frames that have everything, and would fill the window. */
	rowForFork() {
		const { focus } = this.frames, depth = focus.parent ? focus.depth : this.frames.trunkDepth();
		return depth * FLAME_ROW > this.element.clientHeight / 2 ? depth - FLAME_ROWS_ABOVE : 0;
	}

	/** The row to scroll to for the chosen function's widest frame, unless one that is nearly as wide is in view. */
	rowForChosen() {
		const { scrollTop, clientHeight, clientWidth } = this.element, { chosen } = this.view.state;
		const boxes = this.frames.layOut(clientWidth, Infinity).boxes.filter(box => box.frame.func === chosen)
			.sort((a, b) => b.width - a.width);
		const isInView = (/** @type {FrameBox} */ { frame, width }) => width > boxes[0].width / 2 &&
			frame.depth * FLAME_ROW >= scrollTop && (frame.depth + 1) * FLAME_ROW <= scrollTop + clientHeight;
		return boxes.length && !boxes.some(isInView) ? boxes[0].frame.depth - Math.floor(clientHeight / FLAME_ROW / 2)
			: undefined;
	}

	/** @param {number} [topRow] One to scroll to. */
	draw(topRow) {
		const { element, frames } = this, height = element.clientHeight, width = Math.max(1, part("#flame > div").clientWidth);
		const lastRow = Math.max(topRow ?? element.scrollTop / FLAME_ROW, this.cursor.depth) + 3 * height / FLAME_ROW + 1;
		const { boxes, crumbs } = frames.layOut(width, lastRow);
		this.boxes = boxes;
		part("#flame > div").style.height = `${(boxes[boxes.length - 1].frame.depth + 1.5) * FLAME_ROW}px`;
		if (topRow !== undefined)
			element.scrollTop = topRow * FLAME_ROW;

		const context = freshCanvas(element, width, height), top = element.scrollTop;
		const painter = new FramePainter(this.view, frames, context);
		const isInView = (/** @type {number} */ depth) => (depth + 1) * FLAME_ROW > top && depth * FLAME_ROW < top + height;
		const outlined = element.matches(":focus-visible") ? [this.cursor, this.hovered] : [this.hovered];
		part("#graph").classList.toggle("scrolled", top > 0);
		context.translate(0, -top);
		for (const box of boxes)
			if (isInView(box.frame.depth))
				painter.paint(box, outlined.includes(box.frame));
		for (const run of crumbs)
			if (isInView(run.depth))
				painter.paintCrumbs(run);
	}

	/** @param {MouseEvent} event */
	frameAt(event) {
		const row = Math.floor((event.offsetY + this.element.scrollTop) / FLAME_ROW), at = event.offsetX;
		return this.boxes.find(box => box.frame.depth === row && at >= box.x && at < box.x + box.width)?.frame;
	}

	/** @param {Frame} frame */
	costOf(frame) {
		const { view, frames } = this, change = frames.changeOf(frame);
		return change ? describeChange(view, change)
			: `${formatShare(frame.weight / (frames.root.weight || 1))} · ${view.formatWeight(frame.weight)}`;
	}

	/** @param {Frame | undefined} frame @param {MouseEvent} at */
	hover(frame, at) {
		if (frame !== this.hovered) {
			this.hovered = frame;
			this.draw();
		}
		part("#flame canvas").style.cursor = frame ? "pointer" : "";
		showTip(at, ...frame ? this.describe(frame) : []);
	}

	/** @param {Frame} frame */
	describe(frame) {
		const { view, frames: { focus, root, costs } } = this, change = this.frames.changeOf(frame);
		const { name, image, kind } = view.profile.functions[frame.func] || { name: "all", image: "", kind: 0 };
		const holder = frame.inlined && frame.nodes.length ? view.tree.func[view.tree.holder[frame.nodes[0]]] : frame.func;
		const isOneHolder = holder !== frame.func && frame.nodes.every(node => view.tree.func[view.tree.holder[node]] === holder);
		const place = kind === KIND_THREAD ? "process"
			: isOneHolder ? `inlined in ${fitName(view.profile.functions[holder].brief, 50)} · ${image}`
			: frame.inlined ? `inlined · ${image}` : image;
		const ofZoom = focus !== root && frame.depth >= focus.depth && focus.weight
			? `, and ${formatShare(frame.weight / focus.weight)} of the zoom` : "";
		return [make("p", "name", name), make("p", "faint", place),
			make("p", "", make("b", change ? verdictOf(change) : "", this.costOf(frame)),
				make("span", "faint", change ? "" : ` of ${view.formatWeight(costs.whole)}${ofZoom}`))];
	}

	/** @param {Frame} frame */
	zoom(frame) {
		const path = frame.path().map(each => each.func);
		this.speak(frame);
		this.view.set({ [this.frames.inverted ? "leaf" : "zoom"]: path, chosen: this.view.isCode(frame.func) ? frame.func : -1 });
	}

	/** @param {Frame} frame */
	speak(frame) {
		part("#spoken").textContent = `${this.view.nameOf(frame.func)}${frame.inlined ? ", inlined" : ""}: ${this.costOf(frame)}`;
	}

	/** @param {Frame} frame */
	moveTo(frame) {
		const { element } = this, y = frame.depth * FLAME_ROW;
		this.cursor = frame;
		this.draw();
		element.scrollTop = clamp(element.scrollTop, y + 2 * FLAME_ROW - element.clientHeight, y);
		this.speak(frame);
		if (this.view.isCode(frame.func))
			this.view.set({ chosen: frame.func }, "choose");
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
