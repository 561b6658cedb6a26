// What is drawn on the stage. `pen` is a 2-D context in the video's pixels, and `scale` the
// screen pixels in one of those.

const REMOVE = "244 63 94";
const PROTECT = "20 184 166";
const HATCH_SPACING = 9; // screen pixels

/** What widening will fill. The picture is then drawn over its middle. */
export function drawHatching({ pen, scale, whole }) {
  const [left, top, width, height] = whole;
  pen.save();
  pen.beginPath();
  pen.rect(...whole);
  pen.clip();
  pen.fillStyle = "#1b2330";
  pen.fill();
  pen.beginPath();
  for (let x = left - height; x < left + width; x += HATCH_SPACING / scale) {
    pen.moveTo(x, top + height);
    pen.lineTo(x + height, top);
  }
  strokePath({ pen, scale }, "#3c5175", 1);
  pen.restore();
}

/** The result, to the right of a divider at a share of the width. */
export function drawWipe({ pen, scale, whole, visible }, picture, share) {
  const [left, top, width, height] = whole;
  const x = left + share * width;
  pen.save();
  pen.beginPath();
  pen.rect(x, top, left + width - x, height);
  pen.clip();
  pen.drawImage(picture, ...whole);
  pen.restore();

  pen.beginPath();
  pen.moveTo(x, top);
  pen.lineTo(x, top + height);
  strokePath({ pen, scale }, "white", 1.5);
  pen.save();
  pen.translate(x, Math.min(top + height, visible.bottom));
  pen.scale(1 / scale, 1 / scale);
  drawLabel(pen, "Before", -62, -30);
  drawLabel(pen, "After", 8, -30);
  pen.restore();
}

/** The outlines from outlining.py, which are in the video's samples. */
export function drawSelection(stage, outlines, pixelAspect, isProvisional) {
  const { pen, scale } = stage;
  const fill = (path, colour) => {
    pen.fillStyle = colour;
    pen.fill(path, "evenodd");
  };
  const [removed, solid, kept, chosen] = ["removed", "solid", "protected", "chosen"].map((name) =>
    pathOf(outlines[name], pixelAspect),
  );
  fill(removed, `rgb(${REMOVE} / ${outlines.solid ? 0.2 : 0.42})`);
  fill(solid, `rgb(${REMOVE} / 0.28)`);
  fill(kept, `rgb(${PROTECT} / 0.35)`);
  pen.setLineDash(isProvisional ? [5 / scale, 4 / scale] : []);
  strokePath(stage, `rgb(${REMOVE})`, 1.25, removed);
  strokePath(stage, `rgb(${PROTECT})`, 1.25, kept);
  pen.setLineDash([]);
  strokePath(stage, "#fffc", 1, chosen);
}

/** A stroke that the server has yet to take in. */
export function drawStroke({ pen }, { points, width, erases }) {
  pen.save();
  pen.beginPath();
  for (const point of [points[0], ...points]) pen.lineTo(...brushCentre(point, width));
  Object.assign(pen, { lineCap: "round", lineJoin: "round", lineWidth: width });
  pen.strokeStyle = erases ? "#0008" : `rgb(${REMOVE} / 0.5)`;
  pen.stroke();
  pen.restore();
}

export function drawBrush(stage, point, width) {
  const [x, y] = brushCentre(point, width);
  stage.pen.beginPath();
  if (width <= 3) stage.pen.rect(x - width / 2, y - width / 2, width, width);
  else stage.pen.arc(x, y, width / 2, 0, 2 * Math.PI);
  strokePath(stage, "#000a", 3);
  strokePath(stage, "white", 1);
}

export function drawClick({ pen, scale }, { x, y, positive }) {
  pen.save();
  pen.translate(x + 0.5, y + 0.5);
  pen.scale(1 / scale, 1 / scale);
  pen.beginPath();
  pen.arc(0, 0, 6.5, 0, 2 * Math.PI);
  pen.fillStyle = positive ? "white" : "#111";
  pen.fill();
  pen.fillStyle = positive ? "#111" : "white";
  pen.fillRect(-3.5, -0.75, 7, 1.5);
  if (positive) pen.fillRect(-0.75, -3.5, 1.5, 7);
  pen.restore();
}

/** A found subtitle or logo: its box and its name. */
export function drawFinding(stage, { box, name, isApproved }) {
  const { pen, scale } = stage;
  pen.save();
  pen.beginPath();
  pen.rect(...box);
  pen.setLineDash(isApproved ? [] : [4 / scale, 4 / scale]);
  strokePath(stage, isApproved ? "#f5c451" : "#fffa", 1);
  pen.translate(box[0], box[1]);
  pen.scale(1 / scale, 1 / scale);
  drawLabel(
    pen,
    isApproved ? name : `${name} stays`,
    0,
    box[1] * scale > 24 ? -22 : box[3] * scale + 2,
  );
  pen.restore();
}

/** Where the next search for subtitles and logos will look. */
export function drawSearchBox(stage, box) {
  stage.pen.beginPath();
  stage.pen.rect(...box);
  strokePath(stage, "#000a", 3);
  strokePath(stage, "#82aefc", 1.25);
}

/** The pixel that a brush at a point of the video is on, as marks.py counts it. */
export function brushPixel(point, width) {
  return point.map((at) => (width % 2 ? Math.floor(at) : Math.round(at) - 1));
}

const brushCentre = (pixel, width) => pixel.map((at) => at + (width % 2 ? 0.5 : 1));

function pathOf(outline, pixelAspect) {
  const path = new Path2D();
  path.addPath(new Path2D(outline), { a: pixelAspect });
  return path;
}

/** Stroke a path, or the pen's own, with a line of so many screen pixels. */
function strokePath({ pen, scale }, strokeStyle, width, ...path) {
  Object.assign(pen, { strokeStyle, lineWidth: width / scale, lineJoin: "bevel" });
  pen.stroke(...path);
}

function drawLabel(pen, text, x, y) {
  pen.font = "12px system-ui, sans-serif";
  pen.beginPath();
  pen.roundRect(x, y, pen.measureText(text).width + 14, 20, 4);
  pen.fillStyle = "#000a";
  pen.fill();
  pen.fillStyle = "white";
  pen.fillText(text, x + 7, y + 14);
}
