// The reviewer's state, its keys, and its half of the talk with __init__.py.

const AHEAD = 30; // Rows to hold beyond the current one. More are fetched when a third are gone.
const ASKED = 8; // Rows that the model reads when asked.
const RESEND_MS = 2500;
const PAUSE_MS = 2000; // Without a key for this long, the rest of the page catches up.

const COMMANDS = {
  a: ["accept"], Enter: ["accept"], x: ["remove"], e: ["edge"],
  " ": ["skip"], ArrowRight: ["skip"], ArrowLeft: ["back"], u: ["undo"], Backspace: ["undo"],
  m: ["adopt"], o: ["ask"], l: ["like"], n: ["nextPart"], "?": ["guide"], "!": ["revisit"], Escape: ["escape"],
  j: ["scroll", 0.5], k: ["scroll", -0.5], ArrowDown: ["scroll", 0.15], ArrowUp: ["scroll", -0.15],
  PageDown: ["scroll", 0.9], PageUp: ["scroll", -0.9], End: ["scroll", 1e6], Home: ["scroll", -1e6],
};
const REPEATABLE = ["skip", "back", "scroll"];
const STATUS_AFTER = { promote: "promoted", remove: "removed", edge: "edge" };
const FIELDS = 'textarea, select, input:not([type="checkbox"], [type="radio"]), [contenteditable="true"]';
const OVERLAYS = '[role="dialog"], [role="listbox"], [role="menu"]';

const leftAt = new Map(); // By queue name, the row that was on screen when the user went elsewhere.

class Reviewer {
  constructor(parent, data) {
    this.view = new View(parent, (...command) => this.click(...command));
    this.outbox = new Outbox(data.space);
    this.refusals = new Shelf(`seams:${data.space}:refused:`);
    this.path = location.pathname;
    this.nonces = 0;
    this.listeners = new AbortController();
    const listen = (name, handler) =>
      addEventListener(name, handler, { capture: true, signal: this.listeners.signal });
    listen("keydown", (event) => this.onKey(event));
    listen("pointerdown", () => (this.tabbing = false));
    listen("resize", () => this.view.fit());
    listen("beforeunload", (event) => {
      if ((this.outbox.failed || this.staged?.failed) && this.unsaved()) event.preventDefault();
    });
    this.timer = setInterval(() => this.tick(), 250);
  }

  // The talk with the server.

  receive(data, send) {
    const before = this.data;
    [this.data, this.sendMessage] = [data, send];
    const shape = ({ heads, together }) => JSON.stringify([heads, together]);
    if (!before || shape(before) !== shape(data)) this.view.build(data);
    if (before?.stamp !== data.stamp) this.begin(before);
    else if (before.run !== data.run || before.checkpoint !== data.checkpoint) this.forgetDistantRows();
    this.moved ||= before.run !== data.run; // The server may have written the URL, without the row.
    for (const [at, row] of Object.entries(data.rows)) this.rows.set(Number(at), row);
    for (const entry of this.outbox.values()) {
      if (data.receipts[entry.token]) this.settle(entry, data.receipts[entry.token]);
    }
    const [sender, number] = data.nonce?.split("-") ?? [];
    if (this.awaited && sender === this.outbox.sender && Number(number) >= this.awaited) {
      this.awaited = this.silentSince = null;
      this.asking = false;
      if (data.notice) this.notice = data.notice;
    }
    if (this.seeking && data.found?.id === this.seeking) {
      this.seeking = null;
      this.goTo(data.found.at);
    }
    this.proceed();
    this.view.fit();
  }

  /** Start on another list of rows. If it is the same queue, opened anew, stay on the same row. */
  begin(before) {
    const { name, start, together, space, reason } = this.data;
    this.rows = new Map();
    this.drafts = new Map();
    this.typed = [];
    this.history = [];
    this.staged = together ? new Shelf(`seams:${space}:staged:${reason}\n`) : null;
    this.at = start;
    this.open = this.touched = null;
    this.prefix = this.last = "";
    const rows = Object.entries(this.data.rows);
    if (together) this.at = Number(rows.find(([, row]) => !this.staged.items.has(row.id))?.[0] ?? rows.length);
    const id = together ? null : leftAt.get(name);
    const held = rows.find(([, row]) => row.id === id);
    if (held) this.at = Number(held[0]);
    this.seeking = held ? null : id;
    this.moved = true;
    // A choice from a list leaves the focus in its field, where the next key would be lost.
    const field = document.activeElement;
    if (field?.role === "combobox" && !field.closest(OVERLAYS) && before?.name !== name) field.blur();
  }

  forgetDistantRows() {
    for (const at of this.rows.keys()) if (at !== this.at) this.rows.delete(at);
  }

  settle(entry, receipt) {
    this.outbox.drop(entry.token);
    const ids = Object.keys(entry.submission.seen);
    if (entry.together) {
      const own = entry.together === this.staged?.prefix;
      const shelf = own ? this.staged : new Shelf(entry.together);
      for (const id of receipt.refused ? receipt.stale : ids) {
        if (shelf.items.get(id)?.made < entry.made) shelf.drop(id); // Unless it was decided anew meanwhile.
      }
      this.history = [];
    }
    if (receipt.refused) {
      const id = receipt.stale[0] ?? ids[0];
      const text = `Your decision on row ${id.slice(0, 12)} was refused. ${receipt.refused}`;
      this.refusals.put(id, { id, text: entry.together ? `Not saved. ${receipt.refused}` : text });
      this.last = "";
    } else {
      this.pageIsBehind = true;
      if (entry.together) this.keyAt = 0;
    }
  }

  missing() {
    const places = [];
    for (let at = Math.max(0, this.at - 3); at < Math.min(this.data.total, this.at + AHEAD); at++) {
      if (!this.rows.has(at)) places.push(at);
    }
    return places;
  }

  send(extra = {}) {
    this.awaited = this.nonces + 1;
    this.repeat(extra);
  }

  /** An answer to this message, or to any since the awaited one, will do. */
  repeat(extra = {}) {
    const sent = this.outbox.values();
    const edited = new Set(sent.flatMap((entry) => Object.keys(entry.submission.seen)));
    const again = [...this.rows].filter(([, row]) => edited.has(row.id)).map(([at]) => at);
    this.sentAt = Date.now();
    this.silentSince ??= this.sentAt;
    this.sendMessage("message", {
      nonce: `${this.outbox.sender}-${++this.nonces}`,
      stamp: this.data.stamp,
      at: this.at,
      want: [...again, ...this.missing()],
      find: this.seeking,
      sent: sent.map(({ token, submission, together }) => ({ token, submission, together })),
      ...extra,
    });
  }

  tick() {
    if (!this.view.root.isConnected) return this.close();
    const now = Date.now();
    this.view.fit();
    if (this.asleep() !== this.view.root.classList.contains("asleep")) this.draw();
    if (this.awaited && now - this.sentAt > RESEND_MS && !(this.asking && now - this.sentAt < 60000)) {
      // A server that has restarted knows nothing of this page until it has drawn all of it. Never both at
      // once, since Streamlit would join them into one run of the fragment.
      if (now - (this.redrawnAt ?? 0) < 2 * RESEND_MS || !this.redraw()) this.repeat();
      this.draw();
    } else if (this.pageIsBehind && !this.awaited && !this.asleep() && now - (this.keyAt ?? 0) > PAUSE_MS) {
      this.pageIsBehind = !this.redraw();
    }
  }

  /** Have the whole page drawn again, unless that would cut a run short. */
  redraw() {
    if (document.querySelector('[data-test-script-state="running"]')) return false;
    this.redrawnAt = Date.now();
    window.seamsRedraw?.();
    return true;
  }

  close() {
    this.listeners.abort();
    clearInterval(this.timer);
  }

  // Keys.

  asleep() {
    return Boolean(document.activeElement?.closest(FIELDS) || document.querySelector(OVERLAYS));
  }

  onKey(event) {
    if (!this.view.root.isConnected) return this.close();
    if (event.isComposing || typeof event.key !== "string") return;
    if (this.asleep()) {
      if (event.key === "Escape") setTimeout(() => document.querySelector(OVERLAYS) || this.view.root.focus(), 50);
      return;
    }
    if (event.key === "Tab") this.tabbing = true;
    const control = this.tabbing && event.composedPath()[0].matches?.("a, button, input, summary, [role]");
    if (control && /^(Enter| |Arrow.*)$/.test(event.key)) return;
    const modified = event.ctrlKey || event.metaKey;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const command = modified ? { Enter: ["save"], z: ["undo"] }[key] : COMMANDS[key];
    if (event.altKey || (!command && (modified || key.length > 1))) return;
    // Stopped on the way down, so that Streamlit's own keys never hear of it.
    event.preventDefault();
    event.stopPropagation();
    if (event.repeat && (!REPEATABLE.includes(command?.[0]) || this.typed.length || this.open)) return;
    this.tabbing = false;
    this.keyAt = Date.now();
    if (key === "Escape" && this.typed.length) this.typed = [];
    else this.typed.push(modified ? { command } : { key, shift: event.shiftKey });
    this.proceed();
    this.view.root.scrollIntoView({ block: "nearest" });
  }

  click(...command) {
    this.keyAt = Date.now();
    if (this.isReady()) this.typed.push({ command });
    this.proceed();
  }

  isReady() {
    return !this.seeking && (this.at >= this.data.total || this.rows.has(this.at));
  }

  /** Act on the keys in their order. Those typed before a row has arrived wait for it. */
  proceed() {
    while (this.typed.length && this.isReady()) {
      const { command, key, shift } = this.typed.shift();
      const [name, ...values] = command ?? this.meaning(key, shift) ?? [];
      if (name) this[name](...values);
    }
    const short = this.missing().some((at) => at < this.at + (2 * AHEAD) / 3);
    if (this.unsent || (!this.awaited && (short || this.seeking || this.outbox.items.size))) this.send();
    this.unsent = false;
    this.remember();
    this.draw();
  }

  meaning(key, shift) {
    const heads = this.data.heads;
    const opened = heads.find((head) => head.key === key);
    if (opened) return ["openHead", opened];
    for (const head of heads.filter((each) => each.direct)) {
      const label = head.labels.find((each) => each.key === key);
      if (label) return ["pick", head, label];
    }
    if (!this.open || key === "a" || !/^[a-z]$/.test(key)) return COMMANDS[key];
    const code = this.prefix + key;
    const label = this.open.labels.find((each) => each.key === code);
    this.prefix = !label && this.open.labels.some((each) => each.key.startsWith(code)) ? code : "";
    return label && ["pick", this.open, label, shift];
  }

  // The current row.

  /** The row as it will be once everything that was decided is saved. */
  row(at = this.at) {
    const row = this.seeking ? null : this.rows.get(at);
    return row && { ...row, ...(this.outbox.shows(row.id) ?? this.staged?.items.get(row.id)?.shows) };
  }

  chosen(row) {
    return this.drafts.get(row.id)?.labels ?? (row.status === "candidate" ? row.suggested : row.labels);
  }

  /** Labels to change. They keep the version that they were begun on. */
  draft(row) {
    if (!this.drafts.has(row.id)) {
      this.drafts.set(row.id, { labels: structuredClone(this.chosen(row)), version: row.version });
    }
    return this.drafts.get(row.id).labels;
  }

  openHead(head) {
    // Even on a row that lacks the head, so that the letters meant for it are not taken for commands.
    this.open = this.open?.name === head.name ? null : head;
    this.prefix = "";
  }

  pick(head, label, alone = false) {
    const row = this.row();
    if (!row?.labels[head.name]) return;
    const labels = this.draft(row);
    const others = labels[head.name].filter((name) => name !== label.name);
    const adding = head.single || alone || others.length === labels[head.name].length;
    labels[head.name] = head.single || alone ? [label.name] : adding ? [...others, label.name] : others;
    const parent = labels[head.parent];
    if (adding && parent && (label.needs || (label.side && !parent.length))) labels[head.parent] = [label.side];
    this.dropContradictions(labels);
    this.touched = label;
  }

  dropContradictions(labels) {
    for (const head of this.data.heads) {
      const [side] = labels[head.parent] ?? [];
      const barred = head.labels.filter(({ needs }) => side && needs && needs !== side).map(({ name }) => name);
      labels[head.name] &&= labels[head.name].filter((name) => !barred.includes(name));
      if (!labels[head.name]) delete labels[head.name];
    }
  }

  adopt() {
    const row = this.row();
    if (!row?.model || row.model.sealed) return;
    const labels = this.draft(row);
    for (const [head, said] of Object.entries(row.model.labels)) if (said.length) labels[head] = [...said];
    this.dropContradictions(labels);
  }

  ask() {
    if (!this.data.canScore || !this.row() || this.asking) return;
    this.asking = true;
    this.send({ ask: Array.from({ length: ASKED }, (_, ahead) => this.at + ahead) });
  }

  like() {
    if (this.data.together?.like && this.row()) this.send({ like: this.row().id });
  }

  // Decisions.

  accept() {
    this.decide("promote");
  }

  remove() {
    this.decide("remove");
  }

  edge() {
    this.decide("edge");
  }

  decide(action) {
    const row = this.row();
    if (!row) return;
    const draft = this.drafts.get(row.id);
    const held = this.staged?.items.get(row.id);
    const relabels = action === "promote" || (action === "edge" && draft);
    // A staged decision replaces the one before it, so it starts from the row as the ledger has it.
    const from = this.staged ? this.rows.get(this.at) : row;
    const labels = relabels ? this.chosen(row) : from.labels;
    const heads = relabels ? Object.entries(labels) : [];
    const decision = {
      id: row.id,
      action: from.status === STATUS_AFTER[action] ? null : action,
      set: Object.fromEntries(heads.filter(([, names]) => names.length)),
      drop: heads.flatMap(([head, names]) => (names.length ? [] : from.labels[head].map((n) => `${head}/${n}`))),
      anchor: (action === "promote" && this.data.together?.anchor) || null,
    };
    if (decision.anchor) decision.action = action;
    const version = draft?.version ?? row.version;
    const shows = { status: STATUS_AFTER[action], labels };
    const step = { id: row.id, at: this.at, version, held, was: { status: row.status, labels: row.labels } };
    if (this.staged) this.staged.put(row.id, { decision, version, shows });
    else step.token = this.submit({ decisions: [decision], seen: { [row.id]: version } }, { [row.id]: shows });
    this.history.push(step);
    this.drafts.delete(row.id);
    this.refusals.drop(row.id);
    const names = Object.values(labels).flat().join(", ") || "unlabelled";
    const did = { promote: `accepted as ${names}`, remove: "removed", edge: "sent to edge" }[action];
    this.goTo(this.at + 1);
    this.last = `Row ${this.at.toLocaleString("en")} was ${did}.`;
  }

  submit(fields, shows, together) {
    this.unsent = true;
    return this.outbox.add({ ...fields, reason: this.data.reason }, shows, together);
  }

  undo() {
    if (this.isSavingTogether()) return;
    const step = this.history.pop();
    if (!step) {
      this.last = "Nothing to undo since this queue was opened. The Undo button above takes back earlier edits.";
      this.touched = null;
      return;
    }
    if (step.token) this.submit({ undo: step.token, seen: { [step.id]: step.version } }, { [step.id]: step.was });
    else if (step.held) this.staged.put(step.id, step.held);
    else this.staged.drop(step.id);
    this.drafts.delete(step.id);
    this.goTo(step.at);
    this.last = "The decision on this row was taken back.";
  }

  isSavingTogether() {
    return this.outbox.values().some((entry) => entry.together && entry.together === this.staged?.prefix);
  }

  save() {
    if (!this.staged || this.isSavingTogether()) return;
    const held = this.staged.values();
    this.touched = null;
    this.last = held.length ? "" : "There is no decision to save yet.";
    if (!held.length) return;
    const seen = Object.fromEntries(held.map(({ decision, version }) => [decision.id, version]));
    this.submit({ decisions: held.map(({ decision }) => decision), seen }, {}, this.staged.prefix);
    for (const id of Object.keys(seen)) this.refusals.drop(id);
  }

  // Moving.

  goTo(at) {
    this.at = Math.max(0, Math.min(at, this.data.total));
    this.open = this.touched = null;
    this.prefix = "";
    this.moved = true;
  }

  skip() {
    this.goTo(this.at + 1);
  }

  back() {
    this.goTo(this.at - 1);
  }

  revisit() {
    this.seeking = this.refusals.values()[0]?.id;
    this.unsent = Boolean(this.seeking);
  }

  dismiss(index) {
    const refusal = this.refusals.values()[index];
    if (refusal) this.refusals.drop(refusal.id);
    else this.notice = "";
  }

  escape() {
    const row = this.row();
    if (this.showsGuide) this.showsGuide = false;
    else if (this.open) this.open = null;
    else if (!(row && this.drafts.delete(row.id))) this.dismiss(0);
    this.prefix = "";
  }

  guide() {
    this.showsGuide = !this.showsGuide;
  }

  scroll(pages) {
    this.view.scroll(pages);
  }

  nextPart() {
    this.view.nextPart();
  }

  /** Keep the position in the URL. It is a row's id, since a queue can be shorter when it is opened again. */
  remember() {
    if (!this.moved || !this.isReady() || this.staged || location.pathname !== this.path) return;
    this.moved = false;
    const id = this.row()?.id;
    leftAt.set(this.data.name, id);
    const address = new URL(location.href);
    if (id) address.searchParams.set("row", id.slice(0, 12));
    else address.searchParams.delete("row");
    try {
      history.replaceState(history.state, "", address);
    } catch {
      this.moved = true; // Browsers limit how often this may happen.
    }
  }

  // What to show.

  unsaved() {
    const sent = this.outbox.values().filter((entry) => !entry.together || entry.together !== this.staged?.prefix);
    return sent.length + (this.staged?.items.size ?? 0);
  }

  savingText() {
    const unsaved = counted(this.unsaved(), "decision");
    if (this.outbox.items.size && Date.now() - (this.silentSince ?? Date.now()) > RESEND_MS) {
      const kept = this.outbox.failed ? "Keep this tab open." : "This browser keeps trying.";
      return `${unsaved} not saved: the server does not answer. ${kept}`;
    }
    if (this.outbox.items.size) return `Saving ${unsaved}…`;
    if (this.asleep()) return "Press Esc to use the keys";
    if (this.unsaved()) return `${unsaved} not saved yet`;
    if (this.drafts.has(this.row()?.id)) return "Accept to save these labels";
    const refused = this.refusals.items.size;
    return refused ? `${counted(refused, "decision")} refused` : this.staged ? "" : "All saved";
  }

  emptyText() {
    if (!this.isReady()) {
      const waiting = `${counted(this.typed.length, "key")} will be applied to it. Esc drops them.`;
      return `The row is on its way. ${this.typed.length ? waiting : ""}`;
    }
    const next = this.staged?.items.size ? "Ctrl+Enter saves your decisions." : "Choose another, or rebuild.";
    return `That was the last row of this queue. ${next} ← goes back.`;
  }

  draw() {
    if (!this.data) return;
    const row = this.row();
    const refusals = this.refusals.values().slice(0, 3);
    this.view.draw({
      ...this.data,
      row,
      at: this.at,
      chosen: row && this.chosen(row),
      open: this.open,
      prefix: this.prefix,
      touched: this.touched,
      last: this.last,
      guide: this.showsGuide,
      asking: this.asking,
      asleep: this.asleep(),
      unsaved: this.unsaved(),
      saving: this.savingText(),
      empty: row ? "" : this.emptyText(),
      alerts: [...refusals, ...(this.notice ? [{ text: this.notice }] : [])],
    });
  }
}

// Streamlit calls this again with each answer. The reviewer closes itself once it has left the page.
export default function ({ parentElement, data, setStateValue }) {
  if (!parentElement.reviewer?.view.root.isConnected) {
    parentElement.reviewer?.view.root.remove();
    parentElement.reviewer = new Reviewer(parentElement, data);
  }
  parentElement.reviewer.receive(data, setStateValue);
}
