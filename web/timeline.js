// The timeline: a lane for each timed function, process and thread, on which dragging selects a range of time.
"use strict";

const TICK_SPACING = 90, KEY_STRIDES = 20;
/** A pointer that moves fewer pixels than this has clicked. */
const LEAST_DRAG = 4;

class Timeline {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.plot = part("#plot");
		this.names = new LaneNames(view);
		this.spans = new SpanMarks(view.profile);
		/** @type {{x: number, step: number, gesture: string, moved: boolean} | null} Where a button went down. */
		this.anchor = null;

		part("#timeline").hidden = view.profile.steps < 2;
		if (view.profile.steps < 2)
			return;
		this.plot.addEventListener("pointerdown", event => {
			if (event.button)
				return;
			this.anchor = { x: event.clientX, step: this.stepAt(event), gesture: `drag ${event.timeStamp}`, moved: false };
			this.plot.setPointerCapture(event.pointerId);
		});
		this.plot.addEventListener("pointermove", event => {
			this.drag(event);
			showTip(event, ...this.anchor ? [] : this.spans.at(this.pointOf(event))?.tip() ?? []);
		});
		this.plot.addEventListener("pointerleave", event => showTip(event));
		this.plot.addEventListener("pointerup", event => {
			this.drag(event);
			if (this.anchor && !this.anchor.moved)
				this.click(event);
		});
		this.plot.addEventListener("lostpointercapture", () => this.anchor = null);
		this.plot.addEventListener("keydown", event => this.press(event));
		new ResizeObserver(() => this.draw()).observe(this.plot);
		view.on(["event", "process", "thread", "flipped"], () => this.names.list(listLanes(view), this.makeCallNames()));
		view.on([...SCOPE_KEYS, "process", "thread", "flipped", "theme"], () => this.draw());
		view.on([...COST_KEYS, "flipped"], () => this.names.showShares());
		view.on(["process", "thread"], () => this.names.scrollToChosen());
		view.on(["range"], () => this.drawRange());
	}

	makeCallNames() {
		return Array.from(this.view.profile.calls, ([name, [slowest]]) => {
			const button = makeButton("pick", () => this.selectSpan(slowest), make("span", "label", `Calls of ${name}`));
			button.title = `Select the slowest call of ${name}`;
			return make("div", "lane", make("span", "fold"), button);
		});
	}

	draw() {
		const { view, names: { lanes } } = this, width = this.plot.clientWidth;
		if (!width)
			return;
		const first = view.profile.calls.size, rows = first + lanes.length;
		const context = freshCanvas(this.plot, width, rows * LANE_HEIGHT), plot = new LanePlot(view, lanes, width);
		context.fillStyle = themed("--track");
		for (let row = 0; row < rows; row++)
			context.fillRect(0, row * LANE_HEIGHT + LANE_GAP - 1, width, LANE_HEIGHT - LANE_GAP);
		plot.draw(context, first);
		// A thread's marks are in the last lane that has it: its own, or that of its folded process.
		this.spans.draw(context, width, view.state, new Map(lanes.flatMap(({ holder, threads }, lane) =>
			holder ? threads.map(thread => /** @type {[Thread, number]} */ ([thread, first + lane])) : [])));
		showLegend("#lane-legend", [...plot.legend(), ...this.spans.legend()]);
		this.drawTicks(width);
	}

	/** @param {number} width */
	drawTicks(width) {
		const spanNs = this.view.profile.steps * this.view.profile.stepNs;
		const least = spanNs * TICK_SPACING / width, power = 10 ** Math.floor(Math.log10(least));
		const gap = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
		const count = Math.ceil(spanNs * (1 - 44 / width) / gap);
		part("#ticks").replaceChildren(...Array.from({ length: count }, (_, i) => {
			const tick = make("span", "", formatTime(i * gap));
			tick.style.left = `${100 * i * gap / spanNs}%`;
			return tick;
		}));
	}

	drawRange() {
		const { state: { range }, profile: { steps } } = this.view, selection = part("#selection");
		selection.hidden = !range;
		if (range) {
			selection.style.left = `${100 * range[0] / steps}%`;
			selection.style.width = `${100 * (range[1] - range[0]) / steps}%`;
		}
	}

	/** @param {MouseEvent} event */
	stepAt(event) {
		const { left, width } = this.plot.getBoundingClientRect();
		return Math.round(clamp((event.clientX - left) / width, 0, 1) * this.view.profile.steps);
	}

	/** @param {MouseEvent} event */
	pointOf(event) {
		const { left, top } = this.plot.getBoundingClientRect();
		return { x: event.clientX - left, y: event.clientY - top };
	}

	/** Its thread, and the steps that it touches.
	 * @param {Call} span */
	selectSpan({ start, end, thread }) {
		const { steps, stepNs } = this.view.profile, from = clamp(Math.floor(start / stepNs), 0, steps - 1);
		this.view.set({ ...choiceOf(thread), range: [from, clamp(Math.ceil(end / stepNs), from + 1, steps)] });
	}

	/** @param {MouseEvent} event */
	click(event) {
		const mark = this.spans.at(this.pointOf(event));
		if (mark)
			this.selectSpan(mark.span);
		else
			this.view.set({ range: null });
	}

	/** @param {MouseEvent} event */
	drag(event) {
		const { anchor } = this, step = this.stepAt(event);
		if (!anchor || (!anchor.moved && Math.abs(event.clientX - anchor.x) < LEAST_DRAG))
			return;
		anchor.moved = true;
		this.view.set({ range: step === anchor.step ? null : [Math.min(anchor.step, step), Math.max(anchor.step, step)] },
			anchor.gesture);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const { state: { range }, profile: { steps } } = this.view, stride = Math.ceil(steps / KEY_STRIDES);
		const by = event.key === "ArrowRight" ? stride : event.key === "ArrowLeft" ? -stride : 0;
		if (!by || event.altKey)
			return;
		event.preventDefault();
		const shift = range && !event.shiftKey ? clamp(by, -range[0], steps - range[1]) : 0;
		this.view.set({ range: !range ? [0, stride]
			: [range[0] + shift, event.shiftKey ? clamp(range[1] + by, range[0] + 1, steps) : range[1] + shift] }, "range keys");
	}
}
