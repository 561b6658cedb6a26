// The stage and its timeline: what must answer faster than a round trip through Gradio.
// `show` takes the scene that scene.py describes, and "act" events report what the user did.

import * as drawing from "./drawing.js";
import { claimTab, fetchPicture, upload } from "./requests.js";

const LOADING = " The first click loads the model.";

const [markup, tab] = await Promise.all([
  fetch("/viewer/viewer.html").then((response) => response.text()),
  claimTab(),
]);

export class Viewer extends HTMLElement {
  tab = tab;
  frame = 0;
  scene = { revision: -1 };
  view = "original";
  wipe = 0.5;
  strokes = []; // drawn here until the mask holds them

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).innerHTML = markup;
    this.find = (selector) => this.shadowRoot.querySelector(selector);
    this.canvas = this.find("canvas");
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.listenToControls();
    this.listenToStage();
    this.listenToFiles();
  }

  connectedCallback() {
    this.toggleAttribute("empty", !this.scene.video);
  }

  show(scene) {
    const old = this.scene;
    if (!scene || scene.revision <= old.revision) return; // replies can overtake one another
    this.scene = scene;
    this.toggleAttribute("empty", !scene.video);
    this.say("task", scene.note);
    if (!scene.video) return;
    if (scene.video.address !== old.video?.address) {
      [this.frame, this.shown, this.strokes] = [0, null, []];
      this.play(false);
    }
    const isNew = scene.result && scene.result.address !== old.result?.address;
    if (isNew) {
      this.view = "compare";
      if (!this.hasResult(this.frame)) this.frame = scene.result.first;
    } else if (!scene.result || scene.tool !== old.tool) {
      this.view = "original";
    }
    if (isNew || (old.result && !scene.result)) this.play(isNew && scene.result.plays);
    if (scene.mask === old.mask && !this.masking) this.forget(this.answeredStrokes());
    this.describe();
    this.seek(this.frame);
  }

  describe() {
    const { video, result, clicks, legend } = this.scene;
    const along = (frame) => `${(100 * frame) / Math.max(video.frames - 1, 1)}%`;
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    this.find("#name").textContent = video.name;
    this.find("#details").textContent = video.details;
    this.find("#scrub").max = video.frames - 1;
    const flags = [...new Set(clicks.map((click) => click.frame))].map((frame) =>
      make("button", {
        style: `left: ${along(frame)}`,
        title: `Clicks on frame ${frame}`,
        onclick: () => this.setView("original", frame),
      }),
    );
    if (result) {
      const style = `left: ${along(result.first)}; width: ${along(result.last - result.first)}`;
      flags.push(make("i", { style }));
    }
    this.find("#flags").replaceChildren(...flags);
    this.find("#legend").replaceChildren(
      ...legend.map(([textContent, colour]) => make("span", { textContent, style: `--colour: ${colour}` })),
    );
  }

  /** Put a sentence on the stage. Each `speaker` can withdraw only its own. */
  say(speaker, text, isFault = false) {
    if (!text && speaker !== this.speaker) return;
    this.speaker = speaker;
    this.find("#note").textContent = text;
    this.find("#note").className = isFault ? "fault" : "";
  }

  act(kind, details = {}) {
    this.dispatchEvent(new CustomEvent("act", { detail: { kind, ...details } }));
  }

  hasResult(frame) {
    const { result } = this.scene;
    return result && result.first <= frame && frame <= result.last;
  }

  setView(view, frame = this.frame) {
    this.view = view;
    if (view === "original") this.play(false);
    this.seek(view === "original" || this.hasResult(frame) ? frame : this.scene.result.first);
  }

  seek(frame) {
    const { frames, rate } = this.scene.video;
    this.frame = this.find("#scrub").value = Math.max(0, Math.min(frame, frames - 1));
    const seconds = (this.frame / rate) % 60;
    const time = `${Math.floor(this.frame / rate / 60)}:${seconds.toFixed(2).padStart(5, "0")}`;
    this.find("#counter").value = `${time} · frame ${this.frame}`;
    this.find("#counter").style.width = `${15 + String(frames).length}ch`;
    for (const button of this.find("#views").children) {
      button.ariaPressed = button.dataset.view === this.view;
      button.disabled = button.dataset.view !== "original" && !this.scene.result;
    }
    this.find("#legend").hidden = this.view !== "origins";
    this.draw();
    this.loadMask();
    this.loading ??= this.load().finally(() => (this.loading = null));
  }

  /** The addresses of the source's picture and of the result's, as far as the view shows them. */
  wanted() {
    const { video, result } = this.scene;
    const after = this.view !== "original" && this.hasResult(this.frame);
    return [
      (!after || this.view === "compare") && `${video.address}/${this.frame}`,
      after && `${this.view === "origins" ? result.origins : result.address}/${this.frame}`,
    ];
  }

  /** One request at a time, always for the newest position, so that scrubbing never queues up. */
  async load() {
    try {
      for (let wanted; `${(wanted = this.wanted())}` !== this.shown?.exactly; ) {
        const asked = this.frame;
        const [before, after] = await Promise.all(wanted.map((each) => each && fetchPicture(each)));
        const { frame } = before || after;
        const agree = !after || after.frame === frame;
        const exactly = agree && frame === asked && `${wanted}`;
        const away = (other) => Math.abs(other - this.frame);
        if (exactly || !this.shown || away(frame) < away(this.shown.frame)) {
          this.shown = { frame, exactly, before: before.picture, after: agree && after.picture };
          this.dataset.shown = exactly ? frame : "";
          this.draw();
        }
        this.say("seek", exactly ? "" : `Decoding up to frame ${this.frame}…`);
      }
      this.say("seek", "");
    } catch (error) {
      this.play(false);
      this.say("seek", error.message, true);
    }
  }

  maskAddress() {
    const { mask, clicks } = this.scene;
    const clicked = clicks.some((click) => click.frame === this.frame);
    return mask && this.view === "original" && `${mask}${clicked ? `?frame=${this.frame}` : ""}`;
  }

  answeredStrokes() {
    return this.strokes.filter((stroke) => stroke.revision < this.scene.revision);
  }

  forget(strokes) {
    this.strokes = this.strokes.filter((stroke) => !strokes.includes(stroke));
  }

  async loadMask() {
    if (this.masking) return;
    this.masking = true;
    for (let address; (address = this.maskAddress()) !== this.mask?.address; ) {
      const held = this.answeredStrokes();
      const frame = address && address.includes("?") ? this.frame : null;
      this.say("mask", frame === null ? "" : `Finding the object…${this.hasModel ? "" : LOADING}`);
      try {
        this.mask = { address, frame, ...(address && { picture: (await fetchPicture(address)).picture }) };
        this.hasModel ||= frame !== null;
        this.say("mask", "");
      } catch (error) {
        this.mask = { address };
        this.say("mask", error.message, true);
      }
      this.forget(held);
      this.draw();
    }
    this.masking = false;
  }

  async play(playing) {
    const turn = (this.playing = playing && {});
    this.find("#play").ariaLabel = playing ? "Pause" : "Play";
    for (let due = performance.now(); turn; ) {
      await this.loading; // a heavy video plays slowly, and shows every frame
      const { video, result } = this.scene;
      due = Math.max(due + 1000 / video.rate, performance.now());
      await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
      if (turn !== this.playing) return;
      const { first, last } = this.view === "original" ? { first: 0, last: video.frames - 1 } : result;
      this.seek(this.frame < first || this.frame >= last ? first : this.frame + 1);
    }
  }

  draw() {
    const { video, margins, clicks, tool, radius } = this.scene;
    if (!video) return;
    const stage = (this.stage = drawing.fit(this.canvas, video.size, margins));
    if (!this.shown) return;
    const { before, after, frame } = this.shown;
    if (before) drawing.drawOriginal(stage, before, video.size);
    if (before && after) drawing.drawWipe(stage, after, this.wipe);
    else if (after) stage.pen.drawImage(after, ...stage.whole);
    const cursors = { compare: "ew-resize", original: tool && "crosshair" };
    this.canvas.style.cursor = cursors[this.view] || "default";
    if (this.view !== "original" || !tool) return;
    if (this.mask?.picture && (this.mask.frame ?? frame) === frame) {
      stage.pen.drawImage(this.mask.picture, 0, 0, ...video.size);
    }
    for (const stroke of this.strokes) drawing.drawStroke(stage, stroke);
    for (const click of clicks) if (click.frame === frame) drawing.drawClick(stage, click);
    if (tool === "brush" && this.pointer) drawing.drawBrush(stage, this.pointer, radius);
  }

  listenToControls() {
    this.find("#example").onclick = () => this.act("example");
    this.find("#play").onclick = () => this.play(!this.playing);
    this.find("#views").onclick = ({ target }) => target.dataset.view && this.setView(target.dataset.view);
    document.addEventListener("pointerdown", () => this.find(".fault") && this.say(this.speaker, ""));
    document.addEventListener("pointerup", () => setTimeout(() => this.releaseKeys()));
    const moveTo = (frame) => (this.play(false), this.seek(frame));
    this.find("#scrub").oninput = ({ target }) => moveTo(target.valueAsNumber);
    document.addEventListener("keydown", (event) => {
      const focused = event.composedPath()[0];
      if (!this.scene.video || focused.matches("input:not(#scrub), textarea, [role=tab]")) return;
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step && !event.altKey) moveTo(this.frame + step * (event.shiftKey ? 10 : 1));
      else if (event.key === " " && !focused.matches("button")) this.play(!this.playing);
      else if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.act("undo");
      else return;
      event.preventDefault();
    });
  }

  /** A button that was clicked would otherwise go on taking the space bar and the arrows. */
  releaseKeys() {
    const focused = this.shadowRoot.activeElement ?? document.activeElement;
    if (focused.matches("button, [type=radio], [type=checkbox]")) focused.blur();
  }

  listenToStage() {
    let stroke;
    const move = (event) => {
      const { x, y, scale, whole } = this.stage;
      this.pointer = [(event.offsetX - x) / scale, (event.offsetY - y) / scale].map(Math.floor);
      stroke?.points.push(this.pointer);
      if (this.view === "compare" && event.buttons) {
        this.wipe = Math.max(0, Math.min((this.pointer[0] - whole[0]) / whole[2], 1));
      }
      this.draw();
    };
    this.canvas.onpointermove = move;
    this.canvas.onpointerleave = () => ((this.pointer = null), this.draw());
    this.canvas.oncontextmenu = (event) => event.preventDefault();
    this.canvas.onpointerdown = (event) => {
      const { tool, radius, video } = this.scene;
      const keep = this.scene.keep !== (event.button === 2 || event.altKey);
      const marking = this.view === "original" && tool && this.shown;
      this.canvas.setPointerCapture(event.pointerId);
      if (marking && tool === "brush") this.strokes.push((stroke = { points: [], radius, keep }));
      move(event);
      const [x, y] = this.pointer;
      if (marking && tool === "click" && this.pointer.every((at, axis) => at >= 0 && at < video.size[axis])) {
        this.play(false);
        this.seek(this.shown.frame);
        this.act("click", { x, y, keep, frame: this.frame });
      }
    };
    this.canvas.onlostpointercapture = () => {
      if (!stroke) return;
      this.act("stroke", stroke);
      stroke.revision = this.scene.revision;
      stroke = null;
    };
  }

  listenToFiles() {
    const send = async (kind, file) => {
      const report = (share) => this.say("upload", `Opening ${file.name}: ${Math.round(100 * share)}%`);
      try {
        await upload(`/tabs/${tab}/${kind}`, file, report);
        this.say("upload", "");
        this.act("upload");
      } catch (error) {
        this.say("upload", error.message, true);
      }
    };
    for (const input of this.shadowRoot.querySelectorAll("[type=file]")) {
      input.onchange = () => (send(input.id, input.files[0]), (input.value = ""));
    }
    this.find("#open").onclick = this.find("#choose").onclick = () => this.find("#video").click();
    // On the whole page, or a near miss would make the browser leave for the file.
    for (const type of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(type, (event) => {
        event.preventDefault();
        this.find("#stage").classList.toggle("dropping", type === "dragover");
        if (type === "drop" && event.dataTransfer.files[0]) send("video", event.dataTransfer.files[0]);
      });
    }
  }
}

customElements.define("outframe-viewer", Viewer);
