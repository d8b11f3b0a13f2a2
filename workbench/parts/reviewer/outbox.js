// What the browser keeps until the ledger has it. outbox.js, view.js and reviewer.js load as one module.

/** Values in localStorage under a prefix, a key each, so that two tabs never overwrite each other's. */
class Shelf {
  constructor(prefix) {
    this.prefix = prefix;
    this.items = new Map();
    this.failed = false;
    this.guarded(() => {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
      const found = keys.map((key) => [key.slice(prefix.length), JSON.parse(localStorage.getItem(key))]);
      this.items = new Map(found.sort((a, b) => a[1].made - b[1].made));
    });
  }

  put(key, value) {
    Shelf.clock = Math.max(Date.now(), (Shelf.clock ?? 0) + 1);
    const item = { ...value, made: Shelf.clock };
    this.items.delete(key);
    this.items.set(key, item);
    this.guarded(() => localStorage.setItem(this.prefix + key, JSON.stringify(item)));
  }

  drop(key) {
    this.items.delete(key);
    this.guarded(() => localStorage.removeItem(this.prefix + key));
  }

  values() {
    return [...this.items.values()];
  }

  guarded(work) {
    try {
      work();
    } catch {
      this.failed = true; // Storage is full or forbidden. The tab still holds everything.
    }
  }
}

/** Submissions without a receipt, oldest first. It takes over those of a tab that was reloaded or closed. */
class Outbox extends Shelf {
  constructor(space) {
    super(`seams:${space}:outbox:`);
    this.sender = [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(36)).join("");
    this.sequence = 0;
    this.tokensByRow = new Map();
    for (const entry of this.values()) this.note(entry);
  }

  /** Queue a submission and return its token. `shows` is, by row id, how it will leave each row. */
  add(fields, shows, together = null) {
    const after = Object.keys(fields.seen).flatMap((id) => this.tokensByRow.get(id) ?? []);
    const submission = { ...fields, after, sender: this.sender, sequence: ++this.sequence };
    const entry = { token: `${this.sender}-${this.sequence}`, submission, shows, together };
    this.put(entry.token, entry);
    this.note(entry);
    return entry.token;
  }

  note(entry) {
    for (const id of Object.keys(entry.submission.seen)) {
      this.tokensByRow.set(id, [...(this.tokensByRow.get(id) ?? []), entry.token]);
    }
  }

  shows(id) {
    return this.values().findLast((entry) => entry.shows[id])?.shows[id];
  }
}
