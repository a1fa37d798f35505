// The large picture: the points, over the network's answer or over one neuron's output.

import { CLASS_COLOURS, INK, MUTED, axes, fill, marker, surface, ticks } from "./paint.js";

const canvas = document.getElementById("map");
const shading = document.createElement("canvas");
const dots = document.createElement("canvas");
let dotted = {}; // what `dots` holds, since the points do not move between frames

export function drawLegend(scene) {
  const entries = [...scene.classes.map((name, label) => [name, label, false]), ["hollow: held out", 0, true]];
  const legend = document.getElementById("legend");
  legend.replaceChildren();
  for (const [name, label, isHeldOut] of entries) {
    const item = legend.appendChild(document.createElement("li")), swatch = document.createElement("canvas");
    item.append(swatch, name);
    marker(surface(swatch).context, 8, 8.5, 4.5, label, isHeldOut);
  }
}

export function drawMap(scene, frame, neuron) {
  const { context, width } = surface(canvas);
  const [[left, bottom], [right, top]] = scene.corners, heights = ticks(bottom, top, 7);
  const areShort = (values) => values.every((value) => String(value).length < 4);
  const margin = areShort(heights) ? 40 : 62, side = width - margin - 8;
  if (side <= 0) return;
  const box = { left: margin, top: 6, width: side, height: side };
  const placeX = (x) => box.left + ((x - left) / (right - left)) * side;
  const placeY = (y) => box.top + ((top - y) / (top - bottom)) * side;

  const picture = neuron?.canvas ?? shade(scene, frame), inner = picture.width - 1;
  context.drawImage(picture, 0.5, 0.5, inner, inner, box.left, box.top, side, side);
  if (!neuron) outline(context, box, scene, frame);
  context.strokeStyle = MUTED;
  context.lineWidth = 1;
  context.strokeRect(box.left, box.top, side, side);
  axes(
    context,
    box,
    { title: scene.axes[0], ticks: ticks(left, right, areShort(ticks(left, right, 7)) ? 7 : 5), place: placeX },
    { title: scene.axes[1], ticks: heights, place: placeY },
  );
  if (dotted.scene !== scene || dotted.width !== canvas.width) {
    dotted = { scene, width: (dots.width = dots.height = canvas.width) };
    const pen = dots.getContext("2d"), radius = scene.x.length > 500 ? 2.2 : 3.2;
    pen.scale(devicePixelRatio, devicePixelRatio);
    scene.x.forEach(([x, y], row) => marker(pen, placeX(x), placeY(y), radius, scene.y[row], row >= scene.training_rows));
  }
  context.resetTransform();
  context.drawImage(dots, 0, 0);
  document.getElementById("map-title").textContent = neuron?.name ?? "The boundary";
}

/** Each place in the colour of its likeliest class, paler where the network is less sure. */
function shade(scene, { chances }) {
  const classes = scene.classes.length;
  fill(shading, scene.grid, (pixel) => {
    const start = pixel * classes;
    let best = 0;
    for (let label = 1; label < classes; label++) if (chances[start + label] > chances[start + best]) best = label;
    return [CLASS_COLOURS[best], (0.34 * (chances[start + best] * classes - 1)) / (classes - 1)];
  });
  return shading;
}

/** Marching squares, round the region where each class leads. The last needs none: the others enclose it. */
function outline(context, box, { grid, classes: { length: classes } }, { logits }) {
  const cell = box.width / (grid - 1), corners = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]];
  context.beginPath();
  for (let label = 0; label < classes - 1; label++) {
    const leads = Float32Array.from({ length: grid * grid }, (_, pixel) => {
      let rival = -Infinity;
      for (let other = 0; other < classes; other++) {
        if (other !== label) rival = Math.max(rival, logits[pixel * classes + other]);
      }
      return logits[pixel * classes + label] - rival;
    });
    for (let row = 0; row < grid - 1; row++) {
      for (let column = 0; column < grid - 1; column++) {
        for (let edge = 0, crossings = 0; edge < 4; edge++) {
          const start = corners[edge], end = corners[edge + 1];
          const from = leads[(row + start[1]) * grid + column + start[0]];
          const to = leads[(row + end[1]) * grid + column + end[0]];
          if (from > 0 === to > 0) continue;
          const share = from / (from - to);
          const x = box.left + cell * (column + start[0] + share * (end[0] - start[0]));
          const y = box.top + cell * (row + start[1] + share * (end[1] - start[1]));
          if (crossings++ % 2) context.lineTo(x, y);
          else context.moveTo(x, y);
        }
      }
    }
  }
  context.strokeStyle = INK;
  context.lineWidth = 1.4;
  context.lineCap = "round";
  context.stroke();
}
