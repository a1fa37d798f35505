// The network: a small picture for each neuron, a line for each weight, and the buttons that change its shape.

import { CLASS_COLOURS, NEGATIVE, POSITIVE, css, fill, surface } from "./paint.js";

const MOST_LAYERS = 6, MOST_NEURONS = 16;
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A button at its limit is not `disabled`, which would drop the keyboard's focus. */
function arm(button, isAllowed, action) {
  button.ariaDisabled = String(!isAllowed);
  button.onclick = isAllowed ? action : null;
  return button;
}

export class Diagram {
  #neurons = []; // by column, then row
  #hovered = null;
  #focused = null;
  #onReshape;
  #onLook;

  constructor(onReshape, onLook) {
    this.#onReshape = onReshape;
    this.#onLook = onLook;
  }

  /** The neuron that the user wants enlarged, if any. */
  get chosen() {
    return this.#hovered ?? this.#focused;
  }

  build(layers, { axes, classes }) {
    const names = [
      axes.map((name) => `Input: ${name}`),
      ...layers.map((size, layer) => Array.from({ length: size }, (_, row) => `Layer ${layer + 1}, neuron ${row + 1}`)),
      classes.map((name) => `Probability of ${name}`),
    ];
    const heads = [
      element("span", {}, "Inputs"),
      ...layers.map((_, layer) => this.#stepper(layers, layer)),
      element("span", {}, "Outputs"),
    ];
    const hadFocus = document.activeElement.id;
    this.#neurons = names.map((each, column) => each.map((name, row) => this.#neuron(name, column, row)));
    const columns = this.#neurons.map((neurons, column) => {
      const stack = element("div", { className: "neurons" }, ...neurons.map(({ canvas }) => canvas));
      return element("div", { className: "column" }, heads[column], stack);
    });
    byId("columns").replaceChildren(...columns);
    this.#hovered = this.#focused = null;
    this.#fit();
    if (hadFocus) byId(hadFocus)?.focus();

    byId("depth").textContent = `${layers.length} hidden layer${layers.length === 1 ? "" : "s"}`;
    arm(byId("remove-layer"), layers.length > 0, () => this.#onReshape(layers.slice(0, -1)));
    arm(byId("add-layer"), layers.length < MOST_LAYERS, () => this.#onReshape([...layers, layers.at(-1) ?? 4]));
  }

  #stepper(layers, layer) {
    const button = (sign, id, ariaLabel, size) =>
      arm(element("button", { id: `${id}-${layer + 1}`, ariaLabel }, sign), size >= 1 && size <= MOST_NEURONS, () =>
        this.#onReshape(layers.with(layer, size)),
      );
    return element(
      "div",
      { className: "stepper" },
      button("−", "fewer", `Remove a neuron from layer ${layer + 1}`, layers[layer] - 1),
      element("span", {}, layers[layer]),
      button("+", "more", `Add a neuron to layer ${layer + 1}`, layers[layer] + 1),
    );
  }

  #neuron(name, column, row) {
    const tabIndex = column + row === 0 ? 0 : -1; // one stop for Tab, and arrows from there
    const canvas = element("canvas", { className: "neuron", role: "img", ariaLabel: name, title: name, tabIndex });
    const neuron = { name, canvas };
    const on = (type, change) =>
      canvas.addEventListener(type, () => {
        change();
        this.#onLook();
      });
    on("pointerenter", () => (this.#hovered = neuron));
    on("pointerleave", () => (this.#hovered = null));
    on("focus", () => (this.#focused = neuron));
    on("blur", () => (this.#focused = null));
    canvas.addEventListener("keydown", (event) => {
      if (event.key === "Escape") canvas.blur();
      if (!(event.key in MOVES)) return;
      event.preventDefault();
      const [across, down] = MOVES[event.key], others = this.#neurons[column + across];
      const next = others?.[Math.min(row + down, others.length - 1)]?.canvas;
      if (!next) return;
      canvas.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    });
    return neuron;
  }

  draw(scene, frame) {
    const side = scene.neuron_grid, classes = scene.classes.length;
    this.#fit();
    frame.neurons.forEach((values, column) =>
      this.#neurons[column].forEach(({ canvas }, row) =>
        fill(canvas, side, (pixel) => {
          const value = values[row * side * side + pixel];
          return [value < 0 ? NEGATIVE : POSITIVE, Math.abs(value) / 127];
        }),
      ),
    );
    this.#neurons.at(-1).forEach(({ canvas }, label) =>
      fill(canvas, scene.grid, (pixel) => [CLASS_COLOURS[label], 0.7 * frame.chances[pixel * classes + label]]),
    );
    this.#drawWires(frame.weights);
  }

  #fit() {
    const room = byId("diagram").parentElement.clientWidth / this.#neurons.length;
    const tallest = Math.max(...this.#neurons.map((neurons) => neurons.length));
    byId("columns").style.setProperty("--size", `${Math.max(24, Math.min(60, room / 2, 500 / tallest - 5))}px`);
    byId("columns").classList.toggle("crowded", room < 100);
  }

  #drawWires(weights) {
    const { context } = surface(byId("wires")), origin = byId("wires").getBoundingClientRect();
    const boxes = this.#neurons.map((neurons) => neurons.map(({ canvas }) => canvas.getBoundingClientRect()));
    context.translate(-origin.left, -origin.top);
    weights.forEach((matrix, column) => {
      const units = boxes[column + 1].length, crowding = Math.min(1, 8 / Math.sqrt(matrix.length));
      matrix.forEach((weight, index) => {
        const row = Math.floor(index / units), from = boxes[column][row], to = boxes[column + 1][index % units];
        const ends = [this.#neurons[column][row], this.#neurons[column + 1][index % units]];
        const strength = Math.tanh(Math.abs(weight) / 3);
        const emphasis = this.chosen ? (ends.includes(this.chosen) ? 1.6 : 0.15) : crowding;
        context.beginPath();
        context.moveTo(from.right, from.top + from.height / 2);
        context.lineTo(to.left, to.top + to.height / 2);
        context.strokeStyle = css(weight < 0 ? NEGATIVE : POSITIVE, emphasis * (0.25 + 0.5 * strength));
        context.lineWidth = 0.4 + 2.6 * strength;
        context.setLineDash(weight < 0 ? [7, 3] : []);
        context.stroke();
      });
    });
  }
}
