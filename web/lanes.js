// Which lanes the timeline has, and their names: each process, with its threads under it.
"use strict";

/** Processes start unfolded if all their threads then fit in the first of these. */
const FEW_LANES = 14, MOST_PROCESS_LANES = 60, MOST_THREAD_LANES = 60;

/**
 * @typedef {object} Lane
 * @property {Process | Thread | null} holder null for all processes.
 * @property {Thread[]} threads Those that it adds up.
 * @property {string} name
 * @property {string} note
 * @property {number} level
 * @property {boolean | null} isOpen null if there is nothing to unfold.
 */

/** The first few, and any that is chosen. The menu has the rest.
 * @template T @param {T[]} all @param {number} most @param {(each: T) => boolean} isChosen */
function firstAndChosen(all, most, isChosen) {
	return all.filter((each, i) => i < most || isChosen(each));
}

/** @param {View} view @returns {Lane[]} */
function listLanes({ processes, state }) {
	const everyThread = processes.flatMap(each => each.threads), isSingle = processes.length === 1;
	const startsOpen = isSingle || everyThread.length + processes.length <= FEW_LANES;
	const shown = firstAndChosen(processes, MOST_PROCESS_LANES,
		({ process }) => process === (state.thread?.process ?? state.process));
	const lanes = shown.flatMap(({ process, threads }) => {
		const isOpen = threads.length === 1 && threads[0].isMain || !process.note ? null
			: startsOpen !== state.flipped.includes(process);
		const own = firstAndChosen(threads, isOpen ? MOST_THREAD_LANES : 0, thread => isOpen !== null && thread === state.thread);
		return [{ holder: process, threads, name: processName(process), note: process.note, level: 0, isOpen },
			...own.map(thread =>
				({ holder: thread, threads: [thread], name: thread.name, note: thread.note, level: 1, isOpen: null }))];
	});
	return isSingle ? lanes
		: [{ holder: null, threads: everyThread, name: "All processes", note: "", level: 0, isOpen: null }, ...lanes];
}

/** The change of state that chooses a process or a thread, or with null, all.
 * @param {Process | Thread | null} holder @returns {Partial<State>} */
function choiceOf(holder) {
	return holder && "process" in holder ? { process: null, thread: holder } : { process: holder, thread: null };
}

/** @param {State} state @param {Thread | null} thread */
function isInChoice(state, thread) {
	return state.thread ? thread === state.thread : !state.process || thread?.process === state.process;
}

class LaneNames {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.element = part("#lane-names");
		/** @type {Lane[]} */
		this.lanes = [];
		this.element.addEventListener("keydown", event => this.press(event));
	}

	/** @param {Lane[]} lanes @param {HTMLElement[]} above Rows of another kind. */
	list(lanes, above) {
		const focused = this.buttons().findIndex(button => button === document.activeElement);
		this.lanes = lanes;
		this.element.replaceChildren(...above, ...lanes.map(lane => this.makeRow(lane)));
		const buttons = this.buttons();
		buttons.forEach((button, i) => button.tabIndex = i === clamp(focused, 0, buttons.length - 1) ? 0 : -1);
		buttons[focused]?.focus({ preventScroll: true });
	}

	buttons() {
		return Array.from(this.element.querySelectorAll("button")).filter(button => button.matches(".pick"));
	}

	/** @param {Lane} lane */
	makeRow(lane) {
		const { view } = this, { holder, name, note, level, isOpen, threads } = lane;
		const count = formatMany(threads.length, "thread");
		const isChosen = () => holder === (view.state.thread ?? view.state.process);
		const pick = makeButton("pick", () => view.set(choiceOf(isChosen() ? null : holder)),
			make("span", "label", name), make("span", "note", isOpen === false ? `${note} · ${count}` : note),
			make("span", "figure"));
		const fold = isOpen === null ? make("span", "fold") : makeButton("fold", () => this.flip(lane));
		pick.title = `${name} ${note}${level ? "" : `\n${count}`}`;
		if (isOpen !== null) {
			fold.tabIndex = -1;
			fold.setAttribute("aria-label", `Threads of ${name}`);
			fold.setAttribute("aria-expanded", String(isOpen));
		}
		return make("div", level ? "lane thread" : "lane process", fold, pick);
	}

	/** @param {Lane} lane */
	flip({ threads: [{ process }] }) {
		const { flipped } = this.view.state;
		this.view.set({ flipped: flipped.includes(process) ? flipped.filter(each => each !== process) : [...flipped, process] });
	}

	showShares() {
		const { selected, state } = this.view, buttons = this.buttons().slice(-this.lanes.length);
		this.lanes.forEach(({ holder }, i) => {
			buttons[i].setAttribute("aria-pressed", String(holder === (state.thread ?? state.process)));
			buttons[i].children[2].textContent = formatShare(selected.shareOf(holder));
		});
		part("#lanes-whole").textContent = `Share of ${this.view.formatWeight(selected.weights.get(null) || 0)}`;
	}

	/** Within the timeline only: on a small screen, the page must stay where it is. */
	scrollToChosen() {
		const { thread, process } = this.view.state, holder = part(".lanes");
		const lane = this.lanes.findIndex(each => each.holder === (thread ?? process));
		const top = (this.element.childElementCount - this.lanes.length + lane) * LANE_HEIGHT;
		if (thread || process)
			holder.scrollTop = clamp(holder.scrollTop, top + LANE_HEIGHT - holder.clientHeight, top);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const buttons = this.buttons(), from = buttons.findIndex(button => button === event.target);
		const to = moveInList(event, from, buttons.length), lane = this.lanes[from - (buttons.length - this.lanes.length)];
		if (to !== null)
			buttons[to].focus();
		else if (lane && !event.altKey && lane.isOpen !== null && event.key === (lane.isOpen ? "ArrowLeft" : "ArrowRight"))
			this.flip(lane);
		else
			return;
		event.preventDefault();
	}
}
