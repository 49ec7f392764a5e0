// The timeline: a lane for each timed function and each thread, on which dragging selects a range of time.
"use strict";

const LANE_HEIGHT = 20, MOST_LANES = 50, TICK_SPACING = 90, KEY_STRIDES = 20;
/** From the floor of a lane up: the number of a state, its name and its colour.
 * @type {[number, string, string][]} */
const STATES = [[0, "Running", "--heat"], [2, "Preempted", "--preempted"], [3, "Runnable", "--runnable"],
	[1, "Sleeping", "--idle"]];

class Timeline {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.plot = part("#plot");
		/** @type {{track: Track | null, byState: Float64Array[], all: Float64Array}[]} */
		this.lanes = [];
		this.spans = new SpanMarks(view.profile);
		this.lanesEvent = -1;
		this.updateDue = false;
		/** @type {number | null} Where a drag began. */
		this.anchor = null;

		this.plot.addEventListener("pointerdown", event => {
			if (event.button)
				return;
			this.anchor = this.stepAt(event);
			this.plot.setPointerCapture(event.pointerId);
		});
		this.plot.addEventListener("pointermove", event => {
			this.drag(event);
			showTip(event, ...this.anchor === null ? this.spans.at(this.pointOf(event))?.tip() ?? [] : []);
		});
		this.plot.addEventListener("pointerleave", event => showTip(event));
		this.plot.addEventListener("pointerup", event => {
			const mark = this.anchor === this.stepAt(event) && this.spans.at(this.pointOf(event));
			if (mark)
				this.selectSpan(mark.span);
			else
				this.drag(event);
		});
		this.plot.addEventListener("lostpointercapture", () => this.anchor = null);
		this.plot.addEventListener("keydown", event => this.press(event));
		new ResizeObserver(() => this.draw()).observe(this.plot);
		view.on(["costs", "looks"], () => this.draw());
		part("#timeline").hidden = view.profile.steps < 2;
		part(".lanes").classList.toggle("tall", view.profile.hasStates || view.profile.calls.size > 0);
	}

	/** @param {Track | null} track @param {Track[]} tracks Those that it adds up. */
	makeLane(track, tracks) {
		const { profile } = this.view, { step, state, weight } = profile.samples;
		const byState = STATES.map(() => new Float64Array(profile.steps)), all = new Float64Array(profile.steps);
		for (const { first, end } of tracks) {
			for (let i = first; i < end; i++) {
				all[step[i]] += weight[i];
				byState[state[i]][step[i]] += weight[i];
			}
		}
		return { track, byState, all };
	}

	makeLanes() {
		const { view } = this, tracks = view.tracks();
		const shown = tracks.filter((track, i) => i < MOST_LANES || track === view.track);
		this.lanesEvent = view.event;
		this.lanes = shown.map(track => this.makeLane(track, [track]));
		if (tracks.length > 1)
			this.lanes.unshift(this.makeLane(null, tracks));
		const callNames = Array.from(view.profile.calls, ([name, [slowest]]) => {
			const button = make("button", "", `Calls of ${name}`);
			button.title = `Select the slowest call of ${name}`;
			button.addEventListener("click", () => this.selectSpan(slowest));
			return button;
		});
		part("#lane-names").replaceChildren(...callNames, ...this.lanes.map(({ track }, i) => {
			const button = make("button", "", track ? track.name : "All threads");
			button.title = button.textContent || "";
			button.tabIndex = i ? -1 : 0;
			button.addEventListener("click", () => {
				view.track = view.track === track ? null : track;
				view.changed("costs");
			});
			return button;
		}));
	}

	draw() {
		const { view } = this, { steps } = view.profile, width = this.plot.clientWidth;
		if (!width)
			return;
		if (this.lanesEvent !== view.event || (view.track && !this.lanes.some(lane => lane.track === view.track)))
			this.makeLanes();
		const first = view.profile.calls.size, rows = first + this.lanes.length;
		const context = freshCanvas(this.plot, width, rows * LANE_HEIGHT);
		const threadPeak = Math.max(...this.lanes.map(lane => lane.track ? Math.max(...lane.all) : 0));
		context.fillStyle = themed("--ground");
		for (let row = 0; row < rows; row++)
			context.fillRect(0, row * LANE_HEIGHT + 2, width, LANE_HEIGHT - 3);
		this.lanes.forEach(({ track, byState, all }, lane) => {
			const floor = (first + lane + 1) * LANE_HEIGHT - 1, rest = all.slice();
			const scale = (LANE_HEIGHT - 3) / (track ? threadPeak : Math.max(...all));
			part("#lane-names").children[first + lane].setAttribute("aria-pressed", String(track === view.track));
			context.globalAlpha = !view.track || track === view.track ? 1 : 0.35;
			for (const [state, , colour] of STATES.slice().reverse()) {
				context.fillStyle = themed(colour);
				byState[state].forEach((weight, step) => {
					const x = Math.round(step * width / steps), top = Math.max(1, rest[step] * scale);
					const bottom = (rest[step] -= weight) * scale;
					if (weight)
						context.fillRect(x, floor - top, Math.round((step + 1) * width / steps) - x, top - bottom);
				});
			}
		});
		this.spans.draw(context, width, view.track,
			new Map(this.lanes.map(({ track }, lane) => [track ? track.name : "", first + lane])));
		this.drawLegend();
		this.drawTicks(width);
		this.drawRange();
	}

	drawLegend() {
		const { profile } = this.view, everything = this.lanes[0];
		const entries = [
			...STATES.filter(([state]) => profile.hasStates && everything?.byState[state].some(Boolean))
				.map(([, name, colour]) => [name, colour]),
			...this.spans.legend()];
		part("#lane-legend").hidden = !entries.length;
		part("#lane-legend").replaceChildren(...entries.map(([name, colour]) => {
			const swatch = make("i", "swatch");
			swatch.style.background = `var(${colour})`;
			return make("li", "", swatch, name);
		}));
	}

	/** @param {number} width */
	drawTicks(width) {
		const spanNs = this.view.profile.steps * this.view.profile.stepNs;
		const least = spanNs * TICK_SPACING / width, power = 10 ** Math.floor(Math.log10(least));
		const gap = power * ([1, 2, 5].find(factor => factor * power >= least) || 10);
		const count = Math.ceil(spanNs * (1 - 40 / width) / gap);
		part("#ticks").replaceChildren(...Array.from({ length: count }, (_, i) => {
			const tick = make("span", "", formatTime(i * gap));
			tick.style.left = `${100 * i * gap / spanNs}%`;
			return tick;
		}));
	}

	drawRange() {
		const { range, profile } = this.view, selection = part("#selection");
		selection.hidden = !range;
		part("#range").className = range ? "set" : "";
		part("#range").textContent = range ? range.map(step => formatTime(step * profile.stepNs)).join(" – ")
			: "Drag to select a range";
		if (range) {
			selection.style.left = `${100 * range[0] / profile.steps}%`;
			selection.style.width = `${100 * (range[1] - range[0]) / profile.steps}%`;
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
		const { view } = this, { steps, stepNs } = view.profile;
		const from = clamp(Math.floor(start / stepNs), 0, steps - 1);
		view.track = view.tracks().find(track => track.name === thread) || null;
		this.select(from, clamp(Math.ceil(end / stepNs), from + 1, steps));
	}

	/** An empty range selects everything.
	 * @param {number} from @param {number} to */
	select(from, to) {
		this.view.range = from < to ? [from, to] : null;
		this.drawRange();
		if (this.updateDue)
			return;
		this.updateDue = true;
		requestAnimationFrame(() => {
			this.updateDue = false;
			this.view.changed("costs");
		});
	}

	/** @param {MouseEvent} event */
	drag(event) {
		const step = this.stepAt(event);
		if (this.anchor !== null)
			this.select(Math.min(this.anchor, step), Math.max(this.anchor, step));
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const { range, profile: { steps } } = this.view, stride = Math.ceil(steps / KEY_STRIDES);
		const by = event.key === "ArrowRight" ? stride : event.key === "ArrowLeft" ? -stride : 0;
		if (!by || event.altKey)
			return;
		event.preventDefault();
		if (!range) {
			this.select(0, stride);
		} else if (event.shiftKey) {
			this.select(range[0], clamp(range[1] + by, range[0] + 1, steps));
		} else {
			const shift = clamp(by, -range[0], steps - range[1]);
			this.select(range[0] + shift, range[1] + shift);
		}
	}
}
