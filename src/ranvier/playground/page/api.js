// Requests to the server, which does all the training.

import { probabilities } from "./paint.js";

const MOST_UPLOAD_BYTES = 20_000_000;

async function post(path, type, body) {
  let response, answer;
  try {
    response = await fetch(path, { method: "POST", headers: { "Content-Type": type }, body });
    answer = await response.json();
  } catch {
    throw new Error("The playground has stopped. Run “ranvier playground” again to go on.");
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export const ask = (action, request) => post(action, "application/json", JSON.stringify(request));

export async function upload(file) {
  if (file.size > MOST_UPLOAD_BYTES) {
    throw new Error(`${file.name} is over ${MOST_UPLOAD_BYTES / 1e6} MB. Give it to the command: ranvier playground FILE`);
  }
  return post(`upload?${encodeURIComponent(file.name)}`, "application/octet-stream", await file.arrayBuffer());
}

function decoded(text, Numbers) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Numbers(bytes.buffer);
}

/** The frame with its arrays as numbers. */
export function unpacked(frame, scene) {
  const logits = decoded(frame.logits, Float32Array);
  return {
    ...frame,
    logits,
    chances: probabilities(logits, scene.classes.length),
    neurons: frame.neurons.map((text) => decoded(text, Int8Array)),
    weights: frame.weights.map((text) => decoded(text, Float32Array)),
  };
}
