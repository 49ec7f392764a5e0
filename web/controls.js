// The buttons, and the keys that work anywhere on the page.
"use strict";

/** @param {string} text */
async function copyText(text) {
	try {
		await navigator.clipboard.writeText(text);
		return true;
	} catch (error) {
		// A page that comes by plain http has no navigator.clipboard.
		const field = /** @type {HTMLTextAreaElement} */ (make("textarea", "unseen", text)), focused = document.activeElement;
		document.body.append(field);
		field.select();
		const copied = document.execCommand("copy");
		field.remove();
		/** @type {HTMLElement | null} */ (focused)?.focus();
		return copied;
	}
}

/** @param {View} view */
function runSwitches(view) {
	/** @type {[string, "inverted" | "inlined" | "own" | "fullNames" | "expanded"][]} */
	const switches = [["#inverted", "inverted"], ["#inlined", "inlined"], ["#own-code", "own"], ["#full-names", "fullNames"],
		["#expand", "expanded"]];
	for (const [selector, key] of switches) {
		const button = /** @type {HTMLButtonElement} */ (part(selector)), isFixed = key === "own" && view.profile.ownOnly;
		button.addEventListener("click", () => view.set({ [key]: !view.state[key] }));
		view.on([key, "own"], () => {
			button.setAttribute("aria-pressed", String(view.state[key] || isFixed));
			button.disabled = isFixed || (key === "inlined" && view.state.own);
		});
	}
	part("#inlined").hidden = !view.profile.hasInlined;
	part("#own-code").hidden = !view.profile.hasOwn && !view.profile.ownOnly;
	view.on(["expanded"], () => part("main").hidden = view.state.expanded);
	view.on(["fullNames"], () => document.body.classList.toggle("full-names", view.state.fullNames));

	part("#sides").hidden = !view.profile.compares;
	for (const button of part("#sides").querySelectorAll("button")) {
		button.addEventListener("click", () => view.set({ side: button.value }));
		view.on(["side"], () => button.setAttribute("aria-pressed", String(view.state.side === button.value)));
	}
}

/** @param {View} view */
function runTheme(view) {
	view.on(["theme"], () => document.documentElement.classList.toggle("dark", view.isDark()));
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.announce(["theme"]));
	part("#theme").addEventListener("click", () => view.set({ theme: view.isDark() ? "light" : "dark" }));
}

/** Escape takes back the choice that is nearest to the focus.
 * @param {View} view @param {EventTarget | null} target */
function takeBack(view, target) {
	const { zoom, leaf, search, range, inverted } = view.state;
	if (target === part("#search") && !search)
		part("#flame").focus();
	else if (target === part("#search"))
		view.set({ search: "" });
	else if (target === part("#plot") && range)
		view.set({ range: null });
	else if (zoom.length || leaf.length)
		view.set({ [leaf.length && (inverted || !zoom.length) ? "leaf" : "zoom"]: [] });
	else
		view.set(search ? { search: "" } : range ? { range: null } : { chosen: -1 });
}

/** @param {View} view @param {FunctionTable} table */
function runKeys(view, table) {
	const input = /** @type {HTMLInputElement} */ (part("#search")), keys = /** @type {HTMLDialogElement} */ (part("#keys"));
	part("#help").addEventListener("click", () => keys.showModal());
	addEventListener("keydown", event => {
		if (keys.open || event.ctrlKey || event.metaKey || event.altKey)
			return;
		const typing = event.target === input || event.target instanceof HTMLSelectElement;
		const button = Array.from(document.querySelectorAll("button")).find(each =>
			each.dataset.key === event.key.toLowerCase() && !each.closest("[hidden]"));
		if (event.key === "Escape")
			takeBack(view, event.target);
		else if (event.key === "Enter" && event.target === input && table.shown.length)
			view.set({ chosen: table.shown[0] });
		else if (event.key === "/" && event.target !== input)
			input.select();
		else if (!typing && button)
			button.click();
		else
			return;
		event.preventDefault();
	});
}

/** @param {View} view */
function runLink(view) {
	part("#copy-link").addEventListener("click", async () =>
		showToast(await copyText(view.address.link()) ? "Link copied" : "Copy the link from the address bar"));
}
