// Colours, markers and axes that the pictures share.

export const INK = "#1c2430";
export const MUTED = "#566173";
export const RULE = "#d9dee6";
export const NEGATIVE = [118, 42, 131];
export const POSITIVE = [77, 175, 106];
// Okabe and Ito's colours, which colour-blind readers can tell apart. Each class has a shape of its own too.
export const CLASS_COLOURS = [[0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [86, 180, 233], [213, 94, 0]];
const SHAPES = [
  { corners: 16, turn: 0, size: 1 },
  { corners: 3, turn: 0, size: 1.35 },
  { corners: 4, turn: 0.5, size: 1.25 },
  { corners: 4, turn: 0, size: 1.3 },
  { corners: 3, turn: 0.5, size: 1.35 },
  { corners: 3, turn: 0.75, size: 1.35 },
];

export const css = (colour, opacity = 1) => `rgb(${colour.join(" ")} / ${opacity})`;

/** A cleared context whose units are CSS pixels, and which is sharp on any screen. */
export function surface(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  return { context, width, height };
}

/** Filled for training and hollow for held out. */
export function marker(context, x, y, radius, label, isHeldOut) {
  const { corners, turn, size } = SHAPES[label], colour = css(CLASS_COLOURS[label]);
  context.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + turn)) / corners;
    context.lineTo(x + radius * size * Math.sin(angle), y - radius * size * Math.cos(angle));
  }
  context.closePath();
  context.fillStyle = isHeldOut ? "white" : colour;
  context.strokeStyle = isHeldOut ? colour : css(CLASS_COLOURS[label].map((part) => part * 0.55));
  context.lineWidth = isHeldOut ? 1.6 : 0.7;
  context.fill();
  context.stroke();
}

/** Makes the canvas a square picture, in which `shade(pixel)` gives a colour and its strength from 0 to 1. */
export function fill(canvas, side, shade) {
  if (canvas.width !== side) canvas.width = canvas.height = side;
  const image = new ImageData(side, side);
  for (let pixel = 0; pixel < side * side; pixel++) {
    const [colour, strength] = shade(pixel);
    for (let part = 0; part < 3; part++) image.data[4 * pixel + part] = 250 + (colour[part] - 250) * strength;
    image.data[4 * pixel + 3] = 255;
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

export function probabilities(logits, classes) {
  const result = new Float32Array(logits.length);
  for (let start = 0; start < logits.length; start += classes) {
    let largest = -Infinity, total = 0;
    for (let i = start; i < start + classes; i++) largest = Math.max(largest, logits[i]);
    for (let i = start; i < start + classes; i++) total += result[i] = Math.exp(logits[i] - largest);
    for (let i = start; i < start + classes; i++) result[i] /= total;
  }
  return result;
}

/** A few round numbers between the two. */
export function ticks(low, high, most = 6) {
  const rough = (high - low) / most, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

export function numeral(value) {
  const size = Math.abs(value), rounded = Number(value.toPrecision(12));
  const isLong = size >= 1e6 || (size > 0 && size < 1e-4);
  return (isLong ? rounded.toExponential() : String(rounded)).replace(/^-/, "−");
}

/** Labels the edges of `box`. Each axis has a title, its ticks, and `place`, which gives a value's pixel. */
export function axes(context, box, across, up) {
  const bottom = box.top + box.height;
  context.fillStyle = MUTED;
  context.textBaseline = "middle";
  context.textAlign = "center";
  for (const value of across.ticks) context.fillText(numeral(value), across.place(value), bottom + 11);
  context.textAlign = "right";
  for (const value of up.ticks) context.fillText(numeral(value), box.left - 5, up.place(value), box.left - 20);
  context.fillStyle = INK;
  context.textAlign = "center";
  context.fillText(across.title, box.left + box.width / 2, bottom + 27, box.width);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText(up.title, -box.top - box.height / 2, 8, box.height);
  context.restore();
}
