// The controls for goals and gains. What is typed stays in this page until Enter confirms it.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // Strings stay plain text, whatever a name holds.
  return made;
}

const isOffline = () => !document.body.matches(".connected");

/** A text box for a number that is in force elsewhere. */
class Entry {
  constructor(label) {
    this.input = element("input", { autocomplete: "off", spellcheck: false, ariaLabel: label });
    this.inForce = "";
    this.typedOffline = false;
    this.input.oninput = () => {
      this.input.className = "draft";
      this.typedOffline ||= isOffline();
    };
  }

  get isDraft() {
    return this.input.className === "draft";
  }

  /** Show the value in force, unless the user has typed another. */
  show(text) {
    this.inForce = text;
    if (this.typedOffline && !isOffline()) this.revert();
    else if (!this.input.className) this.write();
  }

  revert() {
    this.input.className = "";
    this.typedOffline = false;
    this.write();
    if (document.activeElement === this.input) this.input.select();
  }

  /** Keeps the caret or the selection, as the user may be about to type. */
  write() {
    const { input, inForce } = this;
    if (input.value === inForce) return;
    const keep = (place) => (place === input.value.length ? inForce.length : place);
    const selection = [input.selectionStart, input.selectionEnd].map(keep);
    input.value = inForce;
    if (document.activeElement === input) input.setSelectionRange(...selection);
  }
}

/**
 * Let Enter pass all drafts among `entries` to `send` at once, and Escape drop them.
 * If `send` gives the one entry that was refused, the others stay drafts.
 */
function confirmTogether(container, entries, send) {
  container.onkeydown = async ({ key, target }) => {
    if (!entries.some((entry) => entry.input === target)) return;
    const drafts = entries.filter((entry) => entry.isDraft);
    if (key === "Escape") drafts.forEach((entry) => entry.revert());
    if (key !== "Enter" || !drafts.length) return;
    drafts.forEach((entry) => (entry.input.className = "sent"));
    target.select();
    const refused = await send(drafts);
    for (const entry of drafts.filter((each) => each.input.className === "sent")) {
      if (drafts.includes(refused) && entry !== refused) entry.input.className = "draft";
      else entry.revert();
    }
  };
}

const KINDS = { point: "position in", orientation: "rotation vector in" };

/** The boxes of one goal. Its `update` takes that goal from a later view. */
export function goalControl(goal, ask) {
  const entries = goal.axes.map((axis) => new Entry(`${goal.name} ${axis}`));
  const labels = goal.axes.map((axis, i) =>
    element("label", {}, `${axis} [${goal.units[i]}]`, entries[i].input),
  );
  const meaning = goal.kind === "joints" ? "joints" : `${KINDS[goal.kind]} ${goal.frame}`;
  const node = element(
    "details",
    { open: goal.kind !== "joints" },
    element("summary", {}, `${goal.name} `, element("small", {}, meaning)),
    element("div", { className: "axes" }, ...labels),
  );
  confirmTogether(node, entries, async (drafts) => {
    const typed = drafts.map((entry) => [goal.axes[entries.indexOf(entry)], entry.input.value]);
    const { box } = await ask({ do: "goal", name: goal.name, typed: Object.fromEntries(typed) });
    return entries[goal.axes.indexOf(box)];
  });
  // Through Number twice, so that a tiny negative value does not read "-0".
  const update = ({ values }) => entries.forEach((e, i) => e.show(`${Number(values[i].toFixed(3))}`));
  return { node, update };
}

const brief = (value) => (typeof value === "number" ? `${Number(value.toPrecision(6))}` : `${value}`);

function flagInputs({ path }, ask) {
  const box = element("input", { type: "checkbox", ariaLabel: path });
  let waiting = 0;
  box.onchange = async () => {
    waiting += 1;
    await ask({ do: "set", path, value: box.checked });
    waiting -= 1;
  };
  return { nodes: [box], update: ({ value }) => waiting || (box.checked = value) };
}

function numberInputs({ path }, ask, row) {
  const entry = new Entry(path);
  const slider = element("input", { type: "range", ariaLabel: `slide ${path}` });
  let waiting = 0;
  slider.oninput = async () => {
    waiting += 1;
    await ask({ do: "slide", path, value: slider.valueAsNumber });
    waiting -= 1;
  };
  confirmTogether(row, [entry], () => ask({ do: "set", path, value: entry.input.value }));

  function update({ value, span }) {
    entry.show(brief(value));
    slider.disabled = !span;
    if (!span || waiting || slider.matches(":active")) return;
    const step = 10 ** (Math.floor(Math.log10(span[1] - span[0] || 1)) - 2);
    const min = brief(Math.ceil(span[0] / step) * step);
    const max = brief(Math.floor(span[1] / step + 1e-9) * step);
    Object.assign(slider, { min, max, step: brief(step), value, title: `${min} to ${max}` });
  }
  return { nodes: [slider, entry.input], update };
}

/** The row of one parameter, with a way back to the file's value. */
export function gainControl(gain, ask) {
  const { path, unit } = gain;
  const node = element("div", { className: "gain" });
  const inputs = (typeof gain.inFile === "boolean" ? flagInputs : numberInputs)(gain, ask, node);
  const label = element("label", {}, path.split(".").at(-1) + (unit && ` [${unit}]`));
  const back = element("button", { ariaLabel: `restore ${path}` }, "↺");
  back.title = `Back to the file's value, ${brief(gain.inFile)}`;
  back.onclick = () => ask({ do: "restore", path });
  node.append(label, ...inputs.nodes, back);

  function update(now) {
    inputs.update(now);
    back.disabled = !now.tuned;
    const scaled = ". This is the largest entry; the others keep in proportion";
    label.title = now.description + (now.isList ? scaled : "");
  }
  return { node, update };
}
