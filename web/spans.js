// The marks on the timeline for single calls and wake-ups.
"use strict";

const MOST_WAKEUPS = 60, MARK_REACH = 3;

/** @typedef {{span: Call, left: number, right: number, top: number, bottom: number,
 *	tip: () => HTMLElement[]}} Mark */

class SpanMarks {
	/** @param {Profile} profile */
	constructor(profile) {
		this.profile = profile;
		/** @type {Mark[]} The longest of each kind first. */
		this.marks = [];
		this.hasWakeups = false;
	}

	/** @param {CanvasRenderingContext2D} context @param {number} width
	 * @param {State} state @param {Map<Thread | null, number>} rows Of threads. */
	draw(context, width, state, rows) {
		const { calls, sleeps, steps, stepNs } = this.profile;
		const xOf = (/** @type {number} */ ns) => clamp(ns * width / (steps * stepNs), 0, width - 2);
		const concerns = (/** @type {(Thread | null)[]} */ ...threads) => threads.some(thread => isInChoice(state, thread));
		this.marks = [];
		context.fillStyle = themed("--call");
		Array.from(calls.values()).forEach((list, row) => {
			const floor = (row + 1) * LANE_HEIGHT - 1, slowest = list[0].end - list[0].start;
			for (const call of list) {
				const left = xOf(call.start), right = Math.max(xOf(call.end), left + 1.5);
				const height = Math.max(2, (LANE_HEIGHT - LANE_GAP) * (call.end - call.start) / slowest);
				context.globalAlpha = concerns(call.thread) ? 0.8 : 0.2;
				context.fillRect(left, floor - height, right - left, height);
				this.marks.push({ span: call, left, right, top: row * LANE_HEIGHT, bottom: floor,
					tip: () => describeSpan(call, call.name, call.thread ? threadLabel(call.thread) : "") });
			}
		});

		const shown = sleeps.filter(sleep => rows.has(sleep.thread) && concerns(sleep.thread, sleep.waker));
		this.hasWakeups = shown.length > 0;
		context.globalAlpha = 0.55;
		context.fillStyle = themed("--ink");
		for (const sleep of shown.slice(0, MOST_WAKEUPS))
			this.drawWakeup(context, sleep, Math.round(xOf(sleep.end)), rows);
	}

	/** A line from the waker's lane, and a dot in the sleeper's.
	 * @param {CanvasRenderingContext2D} context @param {Sleep} sleep @param {number} x
	 * @param {Map<Thread | null, number>} rows */
	drawWakeup(context, sleep, x, rows) {
		const row = rows.get(sleep.thread) ?? 0;
		const [to, from] = [row, rows.get(sleep.waker) ?? row].map(each => (each + 0.5) * LANE_HEIGHT);
		context.fillRect(x, Math.min(from, to), 1, Math.abs(to - from));
		context.beginPath();
		context.arc(x + 0.5, to, 2, 0, 2 * Math.PI);
		context.fill();
		const what = [sleep.name && `in ${sleep.name}`, sleep.resource && `on ${sleep.resource}`];
		const detail = ["asleep", ...what].filter(Boolean).join(" ");
		this.marks.push({ span: sleep, left: x, right: x + 1, top: to - LANE_HEIGHT / 2, bottom: to + LANE_HEIGHT / 2,
			tip: () => describeSpan(sleep, `${sleep.wakerName} woke ${sleep.thread && threadLabel(sleep.thread)}`, detail) });
	}

	/** The longest span that is marked near a point of the canvas.
	 * @param {{x: number, y: number}} point */
	at({ x, y }) {
		return this.marks.find(({ left, right, top, bottom }) =>
			x >= left - MARK_REACH && x <= right + MARK_REACH && y >= top && y < bottom);
	}

	/** A name and a colour for each kind of mark that is drawn. */
	legend() {
		return [...this.profile.calls.size ? [["Slowest calls", "var(--call)"]] : [],
			...this.hasWakeups ? [["Wake-ups after the longest sleeps", "var(--ink)", "dot"]] : []];
	}
}

/** @param {Call} span @param {string} title @param {string} detail */
function describeSpan({ start, end }, title, detail) {
	return [make("p", "name", title), make("p", "", make("b", "", formatTime(end - start)), make("span", "faint", ` ${detail}`))];
}
