// Paints the stage. Coordinates are pixels of the source as shown, from its top left corner.

const REMOVE = "#f43f5e";
const KEEP = "#22c55e";

/** Size the canvas to its element, and return how source pixels map to that. */
export function fit(canvas, size, margins) {
  const [left, top, right, bottom] = margins;
  const whole = [-left, -top, size[0] + left + right, size[1] + top + bottom];
  const { clientWidth: width, clientHeight: height } = canvas;
  const scale = Math.min(width / whole[2], height / whole[3]);
  const x = (width - scale * whole[2]) / 2 + scale * left;
  const y = (height - scale * whole[3]) / 2 + scale * top;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) [canvas.width, canvas.height] = [across, down];
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.transform(scale, 0, 0, scale, x, y);
  pen.imageSmoothingQuality = "medium";
  return { pen, whole, scale, x, y };
}

/** The source, inside a hatched border where the canvas is to be extended. */
export function drawOriginal({ pen, whole, scale }, picture, size) {
  if (whole[2] > size[0] || whole[3] > size[1]) {
    const [x, y, width, height] = whole;
    pen.save();
    pen.fillStyle = "#2b2f38";
    pen.fillRect(...whole);
    clipTo(pen, whole);
    pen.beginPath();
    for (let along = -height; along < width; along += 14 / scale) {
      pen.moveTo(x + along, y + height);
      pen.lineTo(x + along + height, y);
    }
    outline(pen, "#4a505d", 1 / scale);
    pen.restore();
  }
  pen.drawImage(picture, 0, 0, ...size);
}

/** The result, to the right of a divider that stands at the share `wipe` of the width. */
export function drawWipe({ pen, whole, scale }, picture, wipe) {
  const [left, top, width, height] = whole;
  const x = left + wipe * width;
  pen.save();
  clipTo(pen, [x, top, width, height]);
  pen.drawImage(picture, ...whole);
  pen.restore();
  pen.fillStyle = "#fff";
  pen.fillRect(x - 1 / scale, top, 2 / scale, height);
  dot(pen, x, top + height / 2, 9 / scale, "#fff", "#0006");
  pen.font = `600 ${13 / scale}px system-ui`;
  pen.shadowColor = "#000";
  pen.shadowBlur = 6;
  for (const [text, side, step] of [["Before", "right", -10], ["After", "left", 10]]) {
    pen.textAlign = side;
    pen.fillText(text, x + step / scale, top + 22 / scale);
  }
}

export function drawClick({ pen, scale }, { x, y, keep }) {
  dot(pen, x, y, 6 / scale, keep ? KEEP : REMOVE, "#fff");
}

/** A stroke that the server has not yet drawn into the mask. */
export function drawStroke({ pen }, { points, radius, keep }) {
  pen.beginPath();
  for (const point of [points[0], ...points]) pen.lineTo(...point);
  pen.lineCap = pen.lineJoin = "round";
  outline(pen, `${keep ? KEEP : REMOVE}80`, 2 * radius);
}

export function drawBrush({ pen, scale }, point, radius) {
  pen.beginPath();
  pen.arc(...point, radius, 0, 2 * Math.PI);
  outline(pen, "#0008", 3 / scale);
  outline(pen, "#fff", 1 / scale);
}

function dot(pen, x, y, radius, colour, rim) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
  outline(pen, rim, radius / 3);
}

function outline(pen, colour, width) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

function clipTo(pen, rectangle) {
  pen.beginPath();
  pen.rect(...rectangle);
  pen.clip();
}
