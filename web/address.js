// Keeps the view in the address's fragment, which a page from a file may change too, and its steps in the history.
"use strict";

/** Browsers refuse a page that rewrites its address hundreds of times in a few seconds, as a drag would. */
const ADDRESS_BURST = 40, ADDRESS_PAUSE_MS = 250;

class Address {
	/** @param {(text: string) => void} arrive Called when the user goes to another address of this page. */
	constructor(arrive) {
		/** What made the last step: more of the same amends that step. */
		this.gesture = "";
		/** @type {string | null} An amendment that is not yet written. */
		this.due = null;
		this.allowance = ADDRESS_BURST;
		this.timer = 0;
		addEventListener("popstate", () => {
			this.gesture = "";
			this.due = null;
			arrive(this.text());
		});
	}

	text() {
		return this.due ?? location.hash.slice(1);
	}

	/** @param {string} text */
	link(text = this.text()) {
		return location.href.replace(/#.*/, "") + (text && `#${text}`);
	}

	/** @param {string} text @param {string} gesture */
	go(text, gesture) {
		if (gesture && gesture === this.gesture) {
			this.amend(text);
		} else {
			this.flush();
			this.write("pushState", text);
		}
		this.gesture = gesture;
	}

	/** @param {string} text */
	amend(text) {
		this.due = text;
		if (this.allowance > 0) {
			this.allowance--;
			this.flush();
		}
		clearTimeout(this.timer);
		this.timer = setTimeout(() => {
			this.allowance = Math.min(ADDRESS_BURST, this.allowance + ADDRESS_BURST / 10);
			this.flush();
		}, ADDRESS_PAUSE_MS);
	}

	flush() {
		if (this.due !== null)
			this.write("replaceState", this.due);
	}

	/** @param {"pushState" | "replaceState"} how @param {string} text */
	write(how, text) {
		try {
			history[how](null, "", this.link(text));
			this.due = null;
		} catch (error) {
			// A frame in a sandbox may have no history. The page works all the same.
			this.due = text;
		}
	}
}
