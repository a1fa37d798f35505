// Reads the controls, asks the server for frames one at a time, and draws them.

import { ask, unpacked, upload } from "./api.js";
import { Diagram } from "./diagram.js";
import { drawLosses } from "./losses.js";
import { drawLegend, drawMap } from "./map.js";

const FRAME_MILLISECONDS = 25; // any faster is too quick to follow
const byId = (id) => document.getElementById(id);
const form = byId("settings"), controls = form.elements;

let layers = [8, 8], file = null, experiment = null;
let scene = null, frame = null, history = [];
let isPlaying = false, isWorking = false, isBroken = false;
let mustStart = true, epochsAsked = null; // what the controls want next. No epochs still renews the code

const diagram = new Diagram((sizes) => {
  layers = sizes;
  if (scene) diagram.build(layers, scene);
  restart();
}, draw);

function request() {
  const values = [...form.querySelectorAll("select")].map(({ name, value, dataset }) => [
    name,
    dataset.numbers ? Number(value) : value,
  ]);
  return { ...Object.fromEntries(values), layers, file, experiment };
}

function say(message) {
  byId("message").textContent = message;
}

function play(isWanted) {
  isPlaying = isWanted;
  byId("play").textContent = isPlaying ? "Pause" : "Train";
  if (isPlaying) work();
}

function restart() {
  mustStart = true;
  work();
}

async function work() {
  if (isWorking) return;
  isWorking = true;
  try {
    while (mustStart || isPlaying || epochsAsked !== null) {
      await (mustStart || isBroken ? start() : train());
    }
  } catch (error) {
    isBroken = true;
    mustStart = false;
    epochsAsked = null;
    play(false);
    say(error.message);
  }
  isWorking = false;
}

async function start() {
  mustStart = isBroken = false;
  const answer = await ask("start", request());
  experiment = answer.experiment;
  if (mustStart) return; // the controls changed again meanwhile
  scene = answer.scene;
  history = [];
  say("");
  diagram.build(layers, scene);
  drawLegend(scene);
  byId("notes").textContent = scene.notes.join(" ");
  byId("parameters").textContent = `There are ${scene.parameters.toLocaleString("en")} weights and biases.`;
  show(answer.frame);
}

async function train() {
  const settings = request(), epochs = isPlaying ? settings.epochs : epochsAsked;
  epochsAsked = null;
  const pause = new Promise((resolve) => setTimeout(resolve, FRAME_MILLISECONDS));
  const answer = await ask("train", { ...settings, epochs });
  if (mustStart) return;
  if (answer.diverged) {
    throw new Error(
      `Training diverged after epoch ${frame.epoch}: the numbers grew too large to hold. ` +
        "Lower the learning rate, and the network starts afresh.",
    );
  }
  show(answer.frame);
  if (frame.finished) {
    play(false);
    say(`The playground stops at ${frame.epoch.toLocaleString("en")} epochs. Restart, or go on in Python.`);
  }
  await pause;
  await new Promise(requestAnimationFrame); // which also rests a tab that is out of sight
}

function show(packed) {
  frame = unpacked(packed, scene);
  if (frame.epoch !== history.at(-1)?.epoch) {
    history.push({ epoch: frame.epoch, training: frame.training.loss, held_out: frame.held_out.loss });
  }
  for (const part of ["training", "held_out"]) {
    byId(`${part}-loss`).textContent = frame[part].loss.toPrecision(3);
    byId(`${part}-accuracy`).textContent = `${(100 * frame[part].accuracy).toFixed(1)}%`;
  }
  if (byId("code").textContent !== frame.code) {
    byId("code").textContent = frame.code;
    byId("copy").textContent = "Copy";
  }
  byId("epoch").textContent = frame.epoch.toLocaleString("en");
  draw();
}

function draw() {
  if (!frame) return;
  const isCurrent = String(scene.layers) === String(layers); // the diagram changes shape before its frame arrives
  if (isCurrent) diagram.draw(scene, frame);
  drawMap(scene, frame, isCurrent ? diagram.chosen : null);
  drawLosses(history);
}

function showDataControls() {
  const isFile = controls.data.value === "file";
  for (const label of form.querySelectorAll(".for-file")) label.hidden = !isFile;
  for (const label of form.querySelectorAll(".for-shapes")) label.hidden = isFile;
}

function offer(select, values, chosen) {
  select.replaceChildren(...values.map((value) => new Option(value, value, false, value === chosen)));
}

async function openTable(describing) {
  try {
    const table = await describing;
    file = table.file;
    Object.assign(byId("own-file"), { text: table.name, hidden: false, disabled: false, selected: true });
    offer(controls.across, table.numbers, table.columns[0]);
    offer(controls.up, table.numbers, table.columns[1]);
    offer(controls.target, table.targets, table.target);
    showDataControls();
    restart();
  } catch (error) {
    if (!scene) await work();
    say(error.message);
  }
}

for (const select of form.querySelectorAll("[data-numbers]")) {
  offer(select, select.dataset.numbers.split(" "), select.dataset.first);
}
form.addEventListener("change", ({ target }) => {
  if (target === byId("upload")) {
    if (target.files.length) openTable(upload(target.files[0])).then(() => (target.value = ""));
  } else if (byId("descent").contains(target)) {
    epochsAsked ??= 0;
    work();
  } else {
    showDataControls();
    restart();
  }
});
byId("open").onclick = () => byId("upload").click();
byId("play").onclick = () => play(!isPlaying);
byId("restart").onclick = restart;
byId("step").onclick = () => {
  play(false);
  epochsAsked = 1;
  work();
};
byId("copy").onclick = async () => {
  await navigator.clipboard.writeText(byId("code").textContent);
  byId("copy").textContent = "Copied";
};
addEventListener("resize", draw);

const given = new URLSearchParams(location.hash.slice(1)).get("file");
if (given) openTable(ask("describe", { file: given }));
else work();
