// Both losses by epoch, on a logarithmic scale.

import { INK, RULE, axes, surface, ticks } from "./paint.js";

const LEAST = 1e-6;

export function drawLosses(history) {
  const { context, width, height } = surface(document.getElementById("losses"));
  const box = { left: 62, top: 8, width: width - 80, height: height - 44 };
  const power = (loss) => Math.log10(Math.max(loss, LEAST));
  let low = -1, high = 0;
  for (const { training, held_out } of history) {
    low = Math.min(low, Math.floor(power(Math.min(training, held_out))));
    high = Math.max(high, power(Math.max(training, held_out)));
  }
  const epochs = Math.max(10, history.at(-1).epoch);
  const placeX = (epoch) => box.left + (epoch / epochs) * box.width;
  const placeY = (loss) => box.top + ((high - power(loss)) / (high - low)) * box.height;
  const levels = ticks(low, high, Math.min(5, high - low)).map((exponent) => 10 ** exponent);

  context.fillStyle = RULE;
  for (const level of levels) context.fillRect(box.left, placeY(level) - 0.5, box.width, 1);
  axes(
    context,
    box,
    { title: "Epoch", ticks: ticks(0, epochs, 5), place: placeX },
    { title: "Cross-entropy", ticks: levels, place: placeY },
  );
  const stride = Math.ceil(history.length / (2 * box.width));
  const shown = history.filter((_, index) => index % stride === 0 || index === history.length - 1);
  context.lineWidth = 1.8;
  context.lineJoin = "round";
  for (const [part, colour, dashes] of [["training", INK, []], ["held_out", "#d55e00", [5, 3]]]) {
    context.beginPath();
    for (const entry of shown) context.lineTo(placeX(entry.epoch), placeY(entry[part]));
    context.strokeStyle = colour;
    context.setLineDash(dashes);
    context.stroke();
  }
}
