"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const positions = new Int16Array(bytesOf(data.positions).buffer);
const tracking = bytesOf(data.tracking);
const [canvas, play, seek, clock] = ["skeleton", "play", "seek", "clock"].map((id) => document.getElementById(id));
const [start, end] = data.span;
const [plotLeft, plotRight, plotWidth] = data.plot;
const JOINTS = data.parents.length, HEAD = 3, TRACKED = 2, EYE_METERS = 6;
const colorOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const view = { time: start, yaw: 0.35, pitch: 0.2, center: [0, 1, 0], playing: false, drawnAt: 0 };

function frameAt(time) {
  const after = data.time.findIndex((each) => each >= time);
  if (after <= 0) return after ? data.time.length - 1 : 0;
  return data.time[after] - time < time - data.time[after - 1] ? after : after - 1;
}

function jointsOf(frame) {
  return data.parents.map((_, joint) => {
    const at = frame * JOINTS + joint;
    return tracking[at] ? Array.from(positions.subarray(3 * at, 3 * at + 3), (each) => each * data.scale) : null;
  });
}

// Unturned, the eye looks the way that the sensor did.
function project(point) {
  const [x, y, z] = point.map((each, axis) => each - view.center[axis]);
  const left = x * Math.cos(view.yaw) + z * Math.sin(view.yaw);
  const ahead = z * Math.cos(view.yaw) - x * Math.sin(view.yaw);
  const up = y * Math.cos(view.pitch) + ahead * Math.sin(view.pitch);
  const away = EYE_METERS + ahead * Math.cos(view.pitch) - y * Math.sin(view.pitch);
  const zoom = ((canvas.height / 2.6) * EYE_METERS) / Math.max(away, 0.1);
  return [canvas.width / 2 - left * zoom, canvas.height / 2 - up * zoom];
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), frame = frameAt(view.time), joints = jointsOf(frame);
  const line = (from, to, color, width) => {
    Object.assign(pen, { strokeStyle: colorOf(color), lineWidth: (width * canvas.height) / 500, lineCap: "round" });
    pen.beginPath();
    pen.moveTo(...project(from));
    pen.lineTo(...project(to));
    pen.stroke();
  };
  const root = joints.find(Boolean);
  if (root) view.center = [root[0], 1, root[2]];
  const [x, , z] = view.center.map((each) => Math.round(each * 2) / 2);
  for (let step = -2; step <= 2; step += 0.5) {
    line([x + step, 0, z - 2], [x + step, 0, z + 2], "faint", 1);
    line([x - 2, 0, z + step], [x + 2, 0, z + step], "faint", 1);
  }
  joints.forEach((point, joint) => {
    let parent = data.parents[joint];
    while (parent >= 0 && !joints[parent]) parent = data.parents[parent];
    if (!point || parent < 0) return;
    pen.globalAlpha = [joint, parent].every((each) => tracking[frame * JOINTS + each] === TRACKED) ? 1 : 0.35;
    line(joints[parent], point, data.sides[joint], 5);
    line(point, [point[0], point[1] + 0.001, point[2]], data.sides[joint], joint === HEAD ? 30 : 9);
  });
  seek.value = view.time;
  clock.textContent = `${data.time[frame].toFixed(2)} s`;
  const place = plotLeft + ((view.time - start) / (end - start)) * (plotRight - plotLeft);
  for (const cursor of document.querySelectorAll(".cursor")) cursor.setAttribute("transform", `translate(${place})`);
}

function goTo(time) {
  view.time = Math.min(Math.max(time, start), end);
  draw();
}

function advance(now) {
  if (view.playing) goTo(start + ((view.time - start + (now - view.drawnAt) / 1000) % (end - start)));
  view.drawnAt = now;
  requestAnimationFrame(advance);
}

play.onclick = () => {
  view.playing = !view.playing;
  play.textContent = view.playing ? "Pause" : "Play";
};
Object.assign(seek, { min: start, max: end, oninput: () => goTo(seek.valueAsNumber) });
canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = (event) => {
  if (!event.buttons) return;
  view.yaw += event.movementX / 100;
  view.pitch = Math.min(Math.max(view.pitch + event.movementY / 100, -0.3), Math.PI / 2);
  draw();
};
for (const chart of document.querySelectorAll("svg")) {
  chart.onpointerdown = chart.onpointermove = (event) => {
    const box = chart.getBoundingClientRect(), place = ((event.clientX - box.left) / box.width) * plotWidth;
    if (event.buttons) goTo(start + ((place - plotLeft) / (plotRight - plotLeft)) * (end - start));
  };
}
for (const row of document.querySelectorAll("tr[data-time]")) row.onclick = () => goTo(Number(row.dataset.time));
addEventListener("resize", draw);
draw();
requestAnimationFrame(advance);
