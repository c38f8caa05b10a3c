// Draws into a pixel buffer with a depth test, so that it needs no graphics card.
"use strict";

const MISSING = 255;
const UNIT = 32767;
const element = (id) => document.getElementById(id);
const scene = JSON.parse(element("scene").textContent);
const canvas = element("view");

function bytes(base64) {
  const text = atob(base64);
  const array = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) array[i] = text.charCodeAt(i);
  return array;
}

const positions = new Int16Array(bytes(scene.positions).buffer);
const palettes = scene.palettes.map(bytes);
scene.groups.reduce((start, group) => (group.start = start) + group.count, 0);
let group = scene.groups[0];
let colouring, codes, rotation, zoom, offset;
let waiting = false;

// Turns two rows of the rotation, which are the screen's right, up and outward directions, into each other.
function turn(first, second, angle) {
  const [a, b, cos, sin] = [rotation[first], rotation[second], Math.cos(angle), Math.sin(angle)];
  rotation[first] = a.map((value, axis) => cos * value + sin * b[axis]);
  rotation[second] = b.map((value, axis) => cos * value - sin * a[axis]);
}

function drag(right, down) {
  if (scene.flat) return turn(0, 1, right);
  turn(0, 2, right);
  turn(1, 2, -down);
}

function resetView() {
  [rotation, zoom, offset] = [[[1, 0, 0], [0, 1, 0], [0, 0, 1]], 1, [0, 0]];
  if (scene.flat) return;
  turn(0, 1, 0.5);
  turn(1, 2, 1.1);
}

function draw() {
  waiting = false;
  const ratio = Math.min(devicePixelRatio, 2);
  const width = (canvas.width = Math.max(1, Math.round(canvas.clientWidth * ratio)));
  const height = (canvas.height = Math.max(1, Math.round(canvas.clientHeight * ratio)));
  const context = canvas.getContext("2d");
  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(0xffffffff);
  const depths = new Float32Array(width * height).fill(-Infinity);
  const scale = 0.47 * Math.min(width, height) * zoom;
  const natural = group.voxel ? 0.7 * group.voxel : Math.min((scene.flat ? 0.7 : 1.1) / Math.sqrt(group.count), 0.02);
  const radius = Math.min(Math.max(natural * scale * 2 ** (element("size").value / 10), 0.5), 60);
  const reach = Math.floor(radius);
  const spans = Array.from({ length: 2 * reach + 1 }, (_, row) => Math.floor(Math.sqrt(radius ** 2 - (row - reach) ** 2)));
  const fade = colouring.limits ? Number(element("fade").value) : 0;
  const front = 1.01 - element("cut").value / 50;
  const palette = palettes[colouring.palette];
  const [[rx, ry, rz], [ux, uy, uz], [ox, oy, oz]] = rotation.map((row) => row.map((value) => value / UNIT));
  const [centreX, centreY] = [width / 2 + offset[0] * ratio, height / 2 + offset[1] * ratio];

  for (let point = group.start; point < group.start + group.count; point++) {
    const x = positions[3 * point], y = positions[3 * point + 1], z = positions[3 * point + 2];
    // In a flat layout a scrambled order decides what lies on top, so that no side or label always does.
    let depth = scene.flat ? Math.imul(point, 0x9e3779b1) / 2 ** 32 : ox * x + oy * y + oz * z;
    if (depth > front) continue;
    const code = codes[point];
    let red = palette[3 * code], green = palette[3 * code + 1], blue = palette[3 * code + 2];
    const faded = code < fade || (fade > 0 && code === MISSING);
    if (faded) red = green = blue = 236;
    const light = scene.flat ? 1 : faded ? 0.93 + 0.07 * depth : 0.8 + 0.2 * depth;
    const colour = 0xff000000 | ((blue * light) << 16) | ((green * light) << 8) | (red * light);
    if (faded) depth = -4 - depth; // behind everything else, as an outline of the tissue
    const column = Math.round(centreX + scale * (rx * x + ry * y + rz * z));
    const middle = Math.round(centreY - scale * (ux * x + uy * y + uz * z));
    for (let row = Math.max(middle - reach, 0); row <= Math.min(middle + reach, height - 1); row++) {
      const span = spans[row - middle + reach];
      const last = row * width + Math.min(column + span, width - 1);
      for (let at = row * width + Math.max(column - span, 0); at <= last; at++) {
        if (depth > depths[at]) {
          depths[at] = depth;
          pixels[at] = colour;
        }
      }
    }
  }
  context.putImageData(image, 0, 0);
  if (!scene.flat) drawAxes(context, ratio, height);
  if (colouring.limits) {
    const [low, high] = colouring.limits;
    element("level").textContent = short(low + ((high - low) * fade) / (MISSING - 1));
  }
}

function drawAxes(context, ratio, height) {
  context.setTransform(ratio, 0, 0, ratio, 60 * ratio, height - 60 * ratio);
  Object.assign(context, { font: "13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  context.strokeStyle = context.fillStyle = "#555";
  [..."xyz"].forEach((name, axis) => {
    const [right, down] = [rotation[0][axis], -rotation[1][axis]];
    context.moveTo(0, 0);
    context.lineTo(34 * right, 34 * down);
    context.fillText(name, 44 * right, 44 * down);
  });
  context.stroke();
}

function redraw() {
  if (!waiting) requestAnimationFrame(draw);
  waiting = true;
}

const short = (value) => String(Number(value.toPrecision(3)));

function add(parent, tag, className, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

function chooseColouring(index) {
  colouring = scene.colourings[index];
  codes = bytes(colouring.codes);
  element("name").textContent = colouring.name;
  element("fading").hidden = !colouring.limits;
  const key = element("key");
  const css = (code) => `rgb(${palettes[colouring.palette].slice(3 * code, 3 * code + 3).join()})`;
  key.replaceChildren();
  if (colouring.limits) {
    const stops = Array.from({ length: 17 }, (_, step) => css(Math.round((step * (MISSING - 1)) / 16)));
    add(key, "div", "bar").style.background = `linear-gradient(to right, ${stops.join()})`;
    const ends = add(key, "div", "ends");
    add(ends, "span", "", short(colouring.limits[0]));
    add(ends, "span", "", (colouring.clipped ? "≥ " : "") + short(colouring.limits[1]));
  }
  colouring.labels.forEach((label, code) => {
    const row = add(key, "div", "");
    add(row, "span", "dot").style.background = css(code);
    add(row, "span", "", label);
  });
}

function listColourings() {
  const wanted = element("search").value.toLowerCase();
  const options = scene.colourings.map((each, index) => new Option(each.name, index, false, each === colouring));
  element("colouring").replaceChildren(...options.filter((option) => option.text.toLowerCase().includes(wanted)));
}

function chooseGroup(index) {
  group = scene.groups[index];
  element("count").textContent = `${group.count.toLocaleString("en")} ${group.voxel ? "voxels" : "points"}.`;
}

function on(id, type, handle = () => {}) {
  element(id).addEventListener(type, (event) => {
    handle(event);
    draw();
  });
}

on("colouring", "change", (event) => chooseColouring(event.target.value));
on("group", "change", (event) => chooseGroup(event.target.value));
on("reset", "click", resetView);
on("view", "keydown", (event) => {
  const step = { ArrowLeft: [-0.1, 0], ArrowRight: [0.1, 0], ArrowUp: [0, -0.1], ArrowDown: [0, 0.1] }[event.key];
  if (step) drag(...step);
});
element("search").addEventListener("input", listColourings);
for (const id of ["fade", "cut", "size"]) element(id).addEventListener("input", redraw);
addEventListener("resize", redraw);
canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
canvas.addEventListener("pointermove", (event) => {
  if (!event.buttons) return;
  if (event.shiftKey) offset = [offset[0] + event.movementX, offset[1] + event.movementY];
  else drag(event.movementX / 150, event.movementY / 150);
  redraw();
});
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom = Math.min(Math.max(zoom * 1.15 ** -Math.sign(event.deltaY), 0.2), 50);
  redraw();
});

scene.groups.forEach((each, index) => element("group").add(new Option(each.name, index)));
element("grouping").hidden = !group.name && scene.groups.length === 1;
element("cutting").hidden = scene.flat;
element("fade").value = group.voxel ? 76 : 0; // a solid volume would show only its surface
chooseGroup(0);
chooseColouring(0);
listColourings();
resetView();
draw();
