// The line to Python, which may be busy or gone.

const PATIENCE = 1500; // ms without an answer before the user is told
const REMINDER = 5000; // ms between later tries, which show whether the kernel is still there

/**
 * Requests go as messages. Jupyter holds synced values back while the kernel is busy, so that a cell which
 * is run after a slider has moved would overtake them.
 */
class Kernel {
  constructor(model, changed) {
    Object.assign(this, { model, changed, open: new Map(), count: 0, view: Math.random() });
    model.on("change:_answered", () => this.hear());
  }

  /** Whether Python has yet to take a value of one of these names. */
  owes(...names) {
    return names.some((name) => this.open.has(name));
  }

  ask(values) {
    const number = ++this.count;
    for (const name in values) this.open.set(name, number);
    try {
      if (!this.gone) this.model.send({ values, receipt: [this.view, number] });
    } catch {
      this.gone = true; // the only sure sign of a restart
    }
    const retry = () => {
      [this.late, this.timer] = [true, null];
      this.ask({});
    };
    if (!this.gone) this.timer ??= setTimeout(retry, this.late ? REMINDER : PATIENCE);
    this.changed();
  }

  hear() {
    const [view, answered] = this.model.get("_answered");
    if (view !== this.view) return;
    for (const [name, number] of this.open) if (number <= answered) this.open.delete(name);
    if (!this.open.size) {
      clearTimeout(this.timer);
      this.timer = this.late = null;
    }
    this.changed();
  }

  get notice() {
    if (this.gone)
      return `The kernel was restarted or shut down, so Python no longer has this explorer. Run its cell again.
        The map, the share kept and the verdicts here still follow the thresholds.`;
    return this.late
      ? `Python is busy or out of reach. The expected error, spectra and finer pixels will follow when it answers.
        A cell that you run from now on gets the thresholds shown; one that is already running does not.`
      : "";
  }
}
