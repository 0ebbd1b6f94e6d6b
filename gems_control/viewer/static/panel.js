// Keeps the panel true to the server's last view, and says so when there is none.

import { Chart } from "./charts.js";
import { element, gainControl, goalControl } from "./entries.js";
import { drivePad } from "./pad.js";

const RETRY = 1000; // ms
const TICK = 500; // ms
const SILENT_TICKS = 4; // without a view, after which the page counts as disconnected
const NO_VIEW = {
  time: null,
  robot: "",
  state: "disconnected: no word from the viewer",
  connected: false,
  safetyMode: "",
  mechanism: "",
  goals: [],
  gains: [],
  pushable: [],
  walks: false,
  slowed: "",
  groups: {},
  follows: null,
  readings: {},
  dragRefusal: "",
};

const byId = (id) => document.getElementById(id);
const answers = new Map();
let socket;
let view = NO_VIEW;
let silentTicks = 0;
let requestCount = 0;
let restarts = 0; // of the nodes, as last heard

const tell = (refusal) => setText(byId("notice"), refusal ? `Refused: ${refusal}` : "");

/**
 * Send a request, show any refusal, and give the outcome. Nothing is kept to be sent later.
 * A `repeated` request leaves the last refusal in sight, and a `quiet` one adds none either.
 */
async function ask(request, { repeated = false, quiet = false } = {}) {
  let outcome = { refusal: "the page is disconnected" };
  const before = restarts;
  const isStop = request.do === "stop";
  if (!repeated && !quiet) tell("");
  if (socket.readyState === WebSocket.OPEN && (view !== NO_VIEW || isStop)) {
    const number = ++requestCount;
    socket.send(JSON.stringify({ ...request, number, seen: view.time }));
    outcome = await new Promise((resolve) => answers.set(number, resolve));
    answers.delete(number);
  }
  // What an earlier robot refused is no news, unless it is a Stop that this one has not had.
  if (outcome.refusal && !quiet && (restarts === before || isStop)) tell(outcome.refusal);
  return outcome;
}

function connect() {
  socket = new WebSocket(new URL("panel", location.href.replace(/^http/, "ws")));
  let first = true;
  socket.onopen = () => socket.send('"next"');
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    silentTicks = 0;
    // Viser reconnects only while it has the focus, so load it anew.
    if (first) byId("scene").contentWindow.location.replace("index.html?hideViserLogo");
    first = false;
    show(message.view);
    if ("answers" in message) answers.get(message.answers)?.(message);
    else socket.send('"next"');
  };
  socket.onclose = () => {
    answers.forEach((resolve) => resolve({ refusal: "the connection was lost before an answer" }));
    show(NO_VIEW);
    setTimeout(connect, RETRY);
  };
}

/** Gives a function that updates a list's controls. A new layout or a restart makes them anew. */
function controlList(container, layoutOf, make, arrange = (controls) => controls.map((c) => c.node)) {
  let layout = "";
  let controls = [];
  return (items) => {
    if (layout !== (layout = JSON.stringify([restarts, items.map(layoutOf)]))) {
      controls = items.map((item) => make(item, ask));
      container.replaceChildren(...arrange(controls, items));
    }
    controls.forEach((control, i) => control.update(items[i]));
  };
}

function byComponent(controls, gains) {
  const folders = new Map();
  gains.forEach(({ path, folded }, i) => {
    const name = path.split(".").at(-2);
    if (!folders.has(name)) {
      folders.set(name, element("details", { open: !folded }, element("summary", {}, name)));
    }
    folders.get(name).append(controls[i].node);
  });
  return folders.values();
}

function groupControl([group]) {
  const box = element("input", { type: "checkbox" });
  box.onchange = () => ask({ do: "show", group, on: box.checked });
  return { node: element("label", {}, box, ` ${group}`), update: ([, on]) => (box.checked = on) };
}

const push = byId("push");
const respond = byId("respond");
const releasePad = drivePad(byId("pad"), ask);
const follow = byId("follow").firstElementChild;
const showGoals = controlList(byId("goals"), (g) => [g.name, g.kind, g.frame, g.axes], goalControl);
const showGains = controlList(byId("gains"), (g) => [g.path, g.unit, g.inFile], gainControl, byComponent);
const showGroups = controlList(byId("groups"), ([group]) => group, groupControl);
const option = (name) => ({ node: new Option(name), update() {} });
const showLinks = controlList(push.link, String, option);
const showPoints = controlList(respond.point, String, option);

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text; // Or the user could not select it.
}

const runs = ({ state }) => /^(running|limited)/.test(state);

function show(next) {
  const restarted = next !== NO_VIEW && restarts !== (restarts = next.restarts);
  if (restarted || (runs(next) && !runs(view))) tell("");
  if (restarted) releasePad();
  if (![view, next].includes(NO_VIEW) && next.dragRefusal !== view.dragRefusal) {
    const stillShown = byId("notice").textContent.endsWith(view.dragRefusal);
    if (next.dragRefusal || stillShown) tell(next.dragRefusal);
  }
  view = next;
  const mode = view.state.split(":")[0];
  const mechanism = view.mechanism.split("/").at(-1);
  setText(byId("state"), view.state);
  byId("state").className = mode;
  document.body.classList.toggle("offline", mode === "disconnected");
  document.body.classList.toggle("connected", view.connected);
  document.title = `${view.robot || "gems_control"}: ${mode}`;
  const running = [view.safetyMode && `Safety mode: ${view.safetyMode}`, mechanism && `Mechanism: ${mechanism}`];
  setText(byId("running"), running.filter(Boolean).join(" · "));
  byId("running").title = view.mechanism;
  document.body.classList.toggle("without-vmc", !mechanism);
  // A mere pause in the views must not cost the user what is being typed.
  if (view === NO_VIEW && socket.readyState === WebSocket.OPEN) return;
  showGoals(view.goals);
  showGains(view.gains);
  showGroups(Object.entries(view.groups).sort());
  showLinks(view.pushable);
  showPoints(view.goals.filter(({ kind }) => kind === "point").map(({ name }) => name));
  respond.hidden = !respond.point.length;
  byId("pad").hidden = !view.walks;
  setText(byId("slowed"), view.slowed);
  push.hidden = !view.pushable.length;
  byId("follow").hidden = view.follows === null;
  follow.checked = view.follows;
}

byId("stop").onclick = () => ask({ do: "stop" });
byId("reset").onclick = () => ask({ do: "reset" });
byId("clear").onclick = () => ask({ do: "area", clear: true });
byId("occupied").onclick = () => ask({ do: "area", clear: false });
follow.onchange = () => ask({ do: "follow", on: follow.checked });

byId("save").onclick = async () => {
  const { file } = await ask({ do: "save" });
  if (!file) return;
  const href = URL.createObjectURL(new Blob([file], { type: "application/yaml" }));
  element("a", { href, download: "tuned.yaml" }).click();
};

respond.onsubmit = async (event) => {
  event.preventDefault();
  respond.go.disabled = true;
  const { figures, plot } = await ask({ do: "respond", name: respond.point.value, axis: respond.axis.value });
  respond.go.disabled = false;
  if (!plot) return;
  const src = `data:image/svg+xml,${encodeURIComponent(plot)}`;
  const picture = element("img", { src, alt: "step response", style: "width: 100%" });
  const before = [...byId("responses").children].slice(0, 1); // Kept, to compare two tunings.
  byId("responses").replaceChildren(element("figure", {}, element("figcaption", {}, figures), picture), ...before);
};

push.onsubmit = (event) => {
  event.preventDefault();
  ask({ do: "push", link: push.link.value, force: [push.x.value, push.y.value, push.z.value] });
};

const tabs = [...document.querySelectorAll("[role=tab]")];
for (const chosen of tabs) {
  chosen.onclick = () => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
  };
}

// Viser has no option that hides its own panel, which is empty here.
byId("scene").onload = ({ target }) => {
  const style = element("style", {}, "[data-floating-window] { display: none !important; }");
  target.contentDocument?.head.append(style);
};

const charts = Object.entries({
  margins: new Chart(byId("margins"), 1, Math.min),
  energy: new Chart(byId("energy"), 0.1, (...values) => values.at(-1)),
  latency: new Chart(byId("latency"), 0.1, Math.max),
});
setInterval(() => {
  if (++silentTicks > SILENT_TICKS) show(NO_VIEW);
  charts.forEach(([name, chart]) => chart.add(view.readings[name] ?? {}));
}, TICK);

connect();
