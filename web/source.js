// The chosen function's source lines, with their cost.
"use strict";

const CONTEXT_LINES = 3;
const KEYWORDS = "as|async|auto|await|break|case|catch|class|const|continue|def|default|defer|do|elif|else|enum|except|finally|" +
	"fn|for|func|function|go|goto|if|impl|import|in|inline|lambda|let|loop|match|mut|namespace|new|pub|return|static|struct|" +
	"switch|template|throw|try|typename|unsafe|var|while|with|yield";
/** Enough of most languages: comments, strings, numbers and keywords, each a group. */
const TOKENS = new RegExp([/(\/\/.*|\/\*.*?(?:\*\/|$)|(?:^|\s)# .*)/.source, /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])')/.source,
	/\b(\d[\w.]*)/.source, `\\b(${KEYWORDS})\\b`].join("|"));
const TOKEN_CLASSES = ["", "comment", "string", "literal", "keyword"];

/** @param {string} text */
function highlight(text) {
	return text.split(TOKENS).flatMap((piece, i) =>
		!piece ? [] : [i % TOKEN_CLASSES.length ? make("span", TOKEN_CLASSES[i % TOKEN_CLASSES.length], piece) : piece]);
}

class SourcePane {
	/** @param {View} view */
	constructor(view) {
		this.view = view;
		this.element = part("#source");
		/** @type {HTMLElement | null} */
		this.hottest = null;
		view.on([...COST_KEYS, "search", "fullNames", "chosen"], () => this.draw());
		view.on(["expanded"], () => this.scrollToHottest());
	}

	/** The lines of the chosen function that have samples, the hottest first. Each has two figures. */
	listLines() {
		const { view } = this, { tree, profile: { sites }, selected: { costs } } = view, chosen = view.chosen();
		// A line that is inlined in some places only has two sites, which are neighbours.
		const lineOf = (/** @type {number} */ site) => site > 0 && sites.func[site - 1] === sites.func[site] &&
			sites.file[site - 1] === sites.file[site] && sites.line[site - 1] === sites.line[site] ? site - 1 : site;
		const keyOf = (/** @type {number} */ node) => tree.func[node] === chosen ? lineOf(tree.site[node]) : -1;
		const total = costs.sums(measure => measure.sumTotal(sites.count, keyOf));
		const self = costs.weight.sumSelf(sites.count, keyOf);
		return Array.from(self.keys()).filter(site => total.weights[site] && sites.file[site] >= 0 && sites.line[site])
			.map(site => {
				const change = total.changeOf(site), weight = total.weights[site];
				const figures = change ? [change.before, change.after].map(each => each ? view.formatAmount(each) : "")
					: [self[site], weight].map(each => each ? formatShare(view.share(each)) : "");
				return { file: sites.file[site], number: sites.line[site], weight, figures };
			}).sort((a, b) => b.weight - a.weight);
	}

	/** @param {SourceFile} file @param {ReturnType<SourcePane["listLines"]>} costly @param {number} most */
	makeFile({ path, changed, lines = {} }, costly, most) {
		const costs = new Map(costly.map(line => [line.number, line])), numbers = new Set(costs.keys());
		for (const number of costs.keys())
			for (let near = number - CONTEXT_LINES; near <= number + CONTEXT_LINES; near++)
				if (near in lines)
					numbers.add(near);
		const sorted = Array.from(numbers).sort((a, b) => a - b);
		const texts = sorted.map(number => lines[number] || "");
		const indent = Math.min(...texts.filter(text => text.trim()).map(text => text.search(/\S/)));
		const name = printable(path), base = baseName(name);
		const remark = changed ? "changed since the build · " : indent === Infinity ? "text not included · " : "";
		const heads = [...this.view.profile.compares ? ["Before", "After"] : ["Self", "Total"], "Line"];
		const element = make("div", "", make("div", "line heads", ...heads.map(head => make("span", "", head)),
			make("span", "file", make("b", "", base), ` ${remark}${name.slice(0, -base.length)}`)));
		sorted.forEach((number, i) => {
			const { weight, figures } = costs.get(number) || { weight: 0, figures: ["", ""] };
			const row = make("div", "line", ...[...figures, String(number)].map(text => make("span", "", text)),
				make("span", "", ...highlight(texts[i].slice(indent))));
			row.classList.toggle("costly", weight > 0);
			row.classList.toggle("apart", i > 0 && number > sorted[i - 1] + 1 && number in lines);
			row.style.setProperty("--share", String(weight / most));
			if (weight === most && !this.hottest)
				this.hottest = row;
			element.append(row);
		});
		return element;
	}

	draw() {
		const { files } = this.view.profile, lines = this.listLines();
		const hasText = (/** @type {number} */ file) => Number(!!files[file].lines);
		const order = Array.from(new Set(lines.map(line => line.file)));
		// Of two builds, the one whose source is at hand says more.
		if (this.view.profile.compares)
			order.sort((a, b) => hasText(b) - hasText(a));
		const ofFile = order.map(file => lines.filter(line => line.file === file));
		this.hottest = null;
		this.element.replaceChildren(make("div", "", ...order.map((file, i) =>
			this.makeFile(files[file], ofFile[i], ofFile[0][0].weight))));
		if (!order.length && this.view.chosen() >= 0 && this.view.chosen() !== this.view.profile.noOwnCode)
			this.element.append(make("p", "empty", "No source lines: this code has no debug information."));
		this.scrollToHottest();
	}

	scrollToHottest() {
		const { element, hottest } = this;
		const isFar = hottest && hottest.offsetTop + 3 * hottest.offsetHeight > element.clientHeight;
		element.scrollTo(0, isFar ? hottest.offsetTop - element.clientHeight / 2 : 0);
	}
}
