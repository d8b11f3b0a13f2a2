// Drawing. Every string reaches the page as a text node; nothing here parses HTML.

// Control and format characters, except line ends, tabs, and the joiners that emoji and some scripts need.
const HIDDEN = /((?:(?![\t\n\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])+)/u;

const MOVES = [
  ["accept", "a", "Accept", "Save these labels, promote the row and go on. Enter does the same."],
  ["remove", "x", "Remove", "Keep the row out of the dataset and go on."],
  ["edge", "e", "Edge", "Send the row to edge, as too unclear to train on, and go on."],
  ["skip", "space", "Skip", "Go on without a decision. → does the same."],
  ["back", "←", "Back", "Go to the row before."],
  ["undo", "u", "Undo", "Take back your last decision and go to its row. Backspace does the same."],
];
const OTHER_KEYS = [
  ["Shift + label", "Make it the only label of its head."],
  ["esc", "Close the open head, leave a text field, or drop the changes to this row."],
  ["m", "Take the model's labels."],
  ["o", "Ask the model about this row and the next few. The first time, it has to load."],
  ["j k ↓ ↑", "Scroll the text. Page Down, Page Up, Home and End do too."],
  ["n", "Jump to the next part of the text."],
];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

function visible(text) {
  const spelled = (run) => [...run].map((c) => `\\u${c.codePointAt(0).toString(16).padStart(4, "0")}`);
  const nodes = new DocumentFragment();
  text.split(HIDDEN).forEach((piece, at) => {
    nodes.append(at % 2 ? element("mark", "", spelled(piece).join("")) : piece);
  });
  return nodes;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", onClick);
  return made;
}

const kbd = (key) => element("kbd", "", key);
const spaced = (name) => name.replaceAll("_", " ");
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

class View {
  /** `run(command, ...arguments)` takes a click as the reviewer takes a key. */
  constructor(parent, run) {
    this.run = run;
    for (const name of ["place", "facts", "saving", "alerts", "why", "texts", "heads", "model", "hint"]) {
      this[name] = element("div", name);
    }
    this.saving.role = "status";
    this.alerts.role = "alert";
    this.texts.tabIndex = 0;
    this.texts.addEventListener("scroll", () => this.showMore());
    this.more = element("div", "more", "More below ", kbd("j"));
    this.guide = element("div", "guide");
    this.bar = element("div", "progress", element("div"));
    this.moves = element("div", "moves");
    this.root = element(
      "section",
      "reviewer",
      element("header", "", this.place, this.facts, this.saving),
      this.bar,
      this.alerts,
      element(
        "main",
        "",
        element("div", "left", this.why, this.texts, this.more, this.guide),
        element("div", "right", this.heads, this.model, this.hint),
      ),
      this.moves,
    );
    this.root.tabIndex = -1;
    this.root.ariaLabel = "Reviewer";
    parent.append(this.root);
  }

  /** The parts that depend on the schema alone. They stay in place, so that a redraw takes no click away. */
  build({ heads, together }) {
    this.sections = heads.map((head) => {
      const labels = head.labels.map((label) => {
        const pick = (event) => this.run("pick", head, label, event.shiftKey);
        const made = button("label", pick, kbd(label.key), element("span", "", label.name), element("i"));
        made.dataset.label = `${head.name}/${label.name}`;
        made.addEventListener("pointerenter", () => this.define(label));
        return made;
      });
      const title = element("h4", "", head.key && kbd(head.key), spaced(head.name), element("small"));
      const grid = element("div", "grid", ...labels);
      grid.style.gridTemplateRows = `repeat(${Math.ceil(labels.length / 2)}, auto)`;
      return { head, labels, title, node: element("div", "head", title, grid) };
    });
    this.heads.replaceChildren(...this.sections.map((section) => section.node));

    const moves = [...MOVES];
    if (together?.like) moves.push(["like", "l", "More like this", "Search for rows like this one."]);
    if (together) moves.push(["save", "Ctrl+Enter", together.button, "Save the decisions as one tranche."]);
    moves.push(["guide", "?", "Help", "Show or hide these keys and definitions."]);
    this.moves.replaceChildren(
      ...moves.map(([command, key, name, help]) => {
        const made = button(command === "guide" ? "help" : command, () => this.run(command), kbd(key), name);
        made.title = help;
        made.ariaLabel = command === "undo" ? "Undo the last decision" : name;
        return made;
      }),
    );
    const list = (lines) =>
      element("dl", "", ...lines.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]));
    const labelKeys = heads.flatMap((head) =>
      head.direct
        ? head.labels.map((label) => [label.key, `Set ${spaced(head.name)} to ${label.name}.`])
        : head.key
          ? [[head.key, `Open ${spaced(head.name)}; the key beside a label then toggles it.`]]
          : [],
    );
    const keys = [...moves.map(([, key, , help]) => [key, help]), ...labelKeys, ...OTHER_KEYS];
    this.guide.replaceChildren(
      element("h4", "", "Keys"),
      list(keys.map(([key, help]) => [kbd(key), help])),
      ...heads.flatMap((head) => [
        element("h4", "", spaced(head.name)),
        list(head.labels.map((label) => [label.name, label.definition])),
      ]),
    );
  }

  draw(state) {
    const { row, at, total } = state;
    this.root.dataset.row = row?.id ?? "";
    this.root.dataset.at = at;
    this.root.dataset.unsaved = state.unsaved;
    this.root.classList.toggle("asleep", state.asleep);
    this.root.classList.toggle("labelling", Boolean(state.open));
    this.place.textContent = `${Math.min(at + 1, total).toLocaleString("en")} of ${total.toLocaleString("en")}`;
    this.bar.firstChild.style.width = `${(100 * at) / total}%`;
    this.saving.textContent = state.saving;
    this.saving.classList.toggle("waiting", state.unsaved > 0 || state.asleep);
    this.guide.hidden = !state.guide;
    this.changed("alerts", state.alerts, () => this.drawAlerts(state.alerts));
    this.changed("facts", [row?.id, row?.status, row?.facts], () => this.drawFacts(row));
    this.changed("texts", row ? row.id : state.empty, () => this.drawTexts(row, state.empty));
    this.why.replaceChildren(visible(row?.why ?? ""));
    this.drawHeads(state);
    this.model.replaceChildren(...this.modelLine(state));
    if (state.touched) this.define(state.touched);
    else this.hint.textContent = state.last;
    this.showMore();
  }

  changed(name, value, draw) {
    this.drawn ??= {};
    const now = JSON.stringify(value);
    if (this.drawn[name] !== now) draw();
    this.drawn[name] = now;
  }

  drawAlerts(alerts) {
    this.alerts.replaceChildren(
      ...alerts.map(({ text, id }, index) =>
        element(
          "div",
          "",
          element("span", "", visible(text)),
          id && button("", () => this.run("revisit"), index === 0 && kbd("!"), "Go to the row"),
          button("", () => this.run("dismiss", index), "Dismiss"),
        ),
      ),
    );
  }

  drawFacts(row) {
    if (!row) return this.facts.replaceChildren();
    const link = element("a", "", row.id.slice(0, 12));
    Object.assign(link, { href: `review?view=table&id=${row.id.slice(0, 12)}`, target: "_blank" });
    link.title = "Open the row in a new tab, to correct its text or make it a probe";
    const chip = (fact) => element("span", row.flags.includes(fact) ? "flag" : "", visible(fact));
    this.facts.replaceChildren(link, element("span", row.status, row.status), ...row.facts.map(chip));
  }

  drawTexts(row, empty) {
    const part = ([name, text]) => {
      const body = element("div", "", text ? visible(text) : element("em", "", "(empty)"));
      body.dir = "auto";
      return element("article", name, element("h4", "", name), body);
    };
    this.texts.replaceChildren(...(row ? row.parts.map(part) : [element("p", "empty", empty)]));
    this.texts.scrollTop = 0;
  }

  drawHeads({ row, chosen, open, prefix }) {
    for (const { head, labels, title, node } of this.sections) {
      node.hidden = !chosen?.[head.name];
      if (node.hidden) continue;
      const [now, saved] = [chosen[head.name], row.labels[head.name]];
      const isOpen = open?.name === head.name;
      node.classList.toggle("open", isOpen);
      node.classList.toggle("live", isOpen || head.direct);
      const changed = now.length !== saved.length || now.some((name) => !saved.includes(name));
      const notes = [changed && "not saved until you accept", isOpen && `type a label's key ${prefix}`];
      title.lastChild.textContent = notes.filter(Boolean).join(" · ");
      head.labels.forEach(({ name }, at) => {
        const chance = row.model?.chances[head.name]?.[name];
        const fired = Boolean(row.model?.labels[head.name]?.includes(name));
        labels[at].ariaPressed = now.includes(name);
        labels[at].classList.toggle("changed", now.includes(name) !== saved.includes(name));
        labels[at].classList.toggle("fired", fired);
        const percent = fired || chance >= 0.05 ? `${Math.round(100 * (chance ?? 0))}%` : "";
        labels[at].lastChild.textContent = percent;
      });
      if (isOpen && this.heads.scrollHeight > this.heads.clientHeight) this.heads.scrollTop = node.offsetTop;
    }
  }

  modelLine({ row, checkpoint, canScore, asking }) {
    if (!row || !checkpoint) return [];
    if (row.model?.sealed) return ["Sealed for the test split: you review it blind."];
    if (row.model) {
      const said = Object.values(row.model.labels).flat().join(", ") || "no label";
      const take = button("", () => this.run("adopt"), kbd("m"), "Take");
      return [element("span", "", `${checkpoint} says `, element("b", "", said)), take];
    }
    if (asking) return ["The model is reading…"];
    const ask = button("", () => this.run("ask"), kbd("o"), "Ask it");
    return [element("span", "", `${checkpoint} has not scored this row.`), ...(canScore ? [ask] : [])];
  }

  define(label) {
    this.hint.replaceChildren(element("b", "", label.name), ` ${label.definition}`);
  }

  showMore() {
    const { scrollTop, clientHeight, scrollHeight } = this.texts;
    this.more.hidden = scrollTop + clientHeight >= scrollHeight - 8;
  }

  scroll(pages) {
    const pane = this.guide.hidden ? this.texts : this.guide;
    pane.scrollTop += pages * pane.clientHeight;
  }

  nextPart() {
    const { scrollTop, children } = this.texts;
    const next = [...children].find((part) => part.offsetTop > scrollTop + 12);
    this.texts.scrollTop = next && !this.more.hidden ? next.offsetTop : 0;
  }

  /** Fill the window from here down. Far down a page, take a fixed height instead. */
  fit() {
    const scroller = this.root.getRootNode().host?.closest('[data-testid="stMain"]');
    const room = innerHeight - this.root.getBoundingClientRect().top - (scroller?.scrollTop ?? 0) - 12;
    this.root.style.height = `${room >= 480 ? room : Math.max(360, Math.min(580, innerHeight - 90))}px`;
    this.showMore();
  }
}
