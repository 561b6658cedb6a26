"""The page: its controls, and what each does to the tab's state."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI

from outframe.selection import Click
from outframe.ui.brush import Stroke
from outframe.ui.state import AppState, AppStates, Settings
from outframe.ui.view_model import ViewModel

_VIEWER = "document.querySelector('outframe-viewer')"
_HEAD = '<link rel="icon" href="/viewer/icon.svg">'
_START_VIEWER = """
import("/viewer/viewer.js").then(({ Viewer }) => {
  const viewer = element.parentElement.appendChild(new Viewer());
  viewer.addEventListener("act", (event) => trigger("input", event.detail));
  watch("value", () => viewer.show(props.value));
  trigger("load");
});
"""
_COPY = """
element.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  navigator.clipboard.writeText(element.querySelector("code").textContent);
  target.textContent = "Copied";
});
"""
_HINTS = {
    "click": "Click an object, on any frame. It is followed through the shot.",
    "brush": "Paint over a logo or a speck. The mask stays put in every frame.",
}
_SHAPES = ["2.39:1", "1.85:1", "16:9", "4:3", "1:1", "4:5", "9:16"]
_LOOKAHEADS = [("The whole shot", "all"), ("4 frames", "4"), ("None, as a live camera", "0")]
_FORMATS = [("As the source", ""), *((it, it) for it in (".mp4", ".mov", ".mkv", ".webm"))]

Action = Callable[[AppState, Any], object]  # takes what the viewer reported


def mount_page(application: FastAPI, states: AppStates) -> None:
    with gr.Blocks(title="outframe", analytics_enabled=False, fill_width=True) as blocks:
        _Page(states)
    theme = gr.themes.Base(  # the system's fonts, where the default would fetch some
        primary_hue="blue",
        neutral_hue="zinc",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "monospace"],
    ).set(
        button_primary_background_fill="*primary_600",
        body_text_color_subdued="*neutral_500",
        body_text_color_subdued_dark="*neutral_400",
    )
    gr.mount_gradio_app(
        application,
        blocks,
        "/",
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        theme=theme,
        css_paths=Path(__file__).with_name("static") / "page.css",
        head=_HEAD,
    )


class _Page:
    def __init__(self, states: AppStates) -> None:
        self.states = states
        self.controls: dict[str, Any] = {}  # by the names of `Settings`
        with gr.Row(elem_id="workspace"):
            with gr.Column(elem_id="stage"):
                self.viewer = gr.HTML(html_template="", js_on_load=_START_VIEWER)
                self.command = _html("command", _COPY)
            with gr.Column(elem_id="side"):
                with gr.Tabs() as self.tabs:
                    with gr.Tab("Remove", id="remove") as self.remove:
                        self._lay_out_removal()
                    with gr.Tab("Widen or reframe", id="widen") as self.widen:
                        self._lay_out_widening()
                with gr.Row():
                    self.preview = _button("Preview 1 s", interactive=False)
                    self.run = _button("Run", variant="primary", interactive=False)
                    self.cancel = _button("Cancel", visible=False)
                self.status = _html("status")
                with gr.Accordion("More options", open=False):
                    self.controls["grow"] = _entry("Grow the mask by, in pixels", "Automatic")
                    self.controls["suffix"] = gr.Dropdown(_FORMATS, label="Format")
                    self.controls["lossless"] = gr.Checkbox(label="Lossless")
        self.timer = gr.Timer(0.25, active=False)
        self.sender = gr.JSON(visible=False)
        self._connect()

    def _lay_out_removal(self) -> None:
        self.controls |= {
            "tool": gr.Radio([("Click", "click"), ("Brush", "brush")], label="Tool", info=" "),
            "brush": gr.Slider(0.5, 20, step=0.5, label="Brush size", visible=False, buttons=[]),
            "keep": gr.Radio(
                [("Remove", False), ("Keep", True)],
                label="Mark what to",
                info="The right mouse button does the opposite.",
            ),
            "shadow": gr.Checkbox(label="Remove its shadow too"),
        }
        with gr.Row():
            self.undo, self.clear = _button("Undo", size="sm"), _button("Clear", size="sm")

    def _lay_out_widening(self) -> None:
        self.controls |= {
            "reframe": gr.Radio([("All round", False), ("To a shape", True)], label="Extend"),
            "by": gr.Slider(5, 100, step=5, label="Wider by, in percent", buttons=[]),
            "aspect": gr.Dropdown(_SHAPES, label="Shape", allow_custom_value=True, visible=False),
            "lookahead": gr.Dropdown(_LOOKAHEADS, label="Look ahead", allow_custom_value=True),
            "fov": _entry("Horizontal field of view, in degrees", "Estimated from the video"),
            "camera": _entry("Camera, if the file holds several", "cam0", visible=False),
        }
        self.calibrate = _button("Use a calibration file…", size="sm")
        self.uncalibrate = _button("", size="sm", visible=False)

    def _connect(self) -> None:
        edits = []
        for name, control in self.controls.items():
            control.value = getattr(Settings(), name)
            # Where text is typed, "input" misses pasting and deleting.
            is_typed = isinstance(control, gr.Textbox | gr.Slider)
            edits.append(control.change if is_typed else control.input)
        self._on(edits, None, trigger_mode="always_last")
        self._on([self.viewer.input], _act)
        self._on([self.remove.select], lambda state, _: setattr(state, "mode", "remove"))
        self._on([self.widen.select], lambda state, _: setattr(state, "mode", "widen"))
        self._on([self.undo.click], lambda state, _: _act(state, {"kind": "undo"}))
        self._on([self.clear.click], lambda state, _: state.marks.clear())
        self._on([self.uncalibrate.click], lambda state, _: setattr(state, "calibration", None))
        self._on([self.preview.click], lambda state, report: state.preview(report["frame"]))
        self._on([self.run.click], lambda state, _: state.run())
        self._on([self.cancel.click], lambda state, _: state.cancel())
        self._listen([self.timer.tick], self._poll, [], "once")
        self._listen([self.viewer.load], self._restore, [], "once")
        self.calibrate.click(None, js=f"() => {_VIEWER}.find('#calibration').click()")

    def _on(
        self, triggers: list[Any], action: Action | None, trigger_mode: str = "multiple"
    ) -> None:
        """Take over the controls' values, do `action`, and show what comes of it."""

        def handle(event: gr.EventData, sender: dict[str, Any], *values: Any) -> Any:
            state = self.states[sender["tab"]]
            with state.lock:
                settings = Settings(**dict(zip(self.controls, values, strict=True)))
                details = event._data if isinstance(event._data, dict) else {}
                is_upload = details.get("kind") == "upload"  # which has just left its own notices
                if (action and not is_upload) or settings != state.settings:
                    state.notices = []
                state.settings = settings
                try:
                    if action:
                        action(state, sender | details)
                except Exception as fault:
                    state.tell(fault)
                return self._updates(state)

        self._listen(triggers, handle, list(self.controls.values()), trigger_mode)

    def _listen(self, triggers: list[Any], handle: Any, inputs: list[Any], mode: Any) -> None:
        shown = [self.viewer, self.command, self.status, self.timer, self.tabs]
        buttons = [self.preview, self.run, self.cancel, self.undo, self.clear]
        gr.on(
            triggers,
            handle,
            [self.sender, *inputs],
            [*shown, *buttons, self.calibrate, self.uncalibrate, *self.controls.values()],
            js=f"(_, ...rest) => [{{ tab: {_VIEWER}.tab, frame: {_VIEWER}.frame }}, ...rest]",
            queue=False,  # a queue holds a connection open, and a browser has six for all its tabs
            preprocess=False,  # which would refuse a number that is still being typed
            show_progress="hidden",
            trigger_mode=mode,
            api_visibility="private",
        )

    def _poll(self, sender: dict[str, Any]) -> Any:
        state = self.states[sender["tab"]]
        with state.lock:
            return (
                {self.status: ViewModel.of(state).status()} if state.task else self._updates(state)
            )

    def _restore(self, sender: dict[str, Any]) -> Any:
        state = self.states[sender["tab"]]
        with state.lock:
            updates = self._updates(state) | {self.tabs: gr.update(selected=state.mode)}
            for name, value in asdict(state.settings).items():
                control = self.controls[name]
                updates[control] = updates.get(control, gr.update()) | {"value": value}
            return updates

    def _updates(self, state: AppState) -> dict[Any, Any]:
        model, settings, busy = ViewModel.of(state), state.settings, state.task is not None
        idle = not busy and not model.is_finished
        can_start = gr.update(visible=idle, interactive=model.edit is not None)
        calibration = state.calibration and state.calibration.name
        return {
            self.viewer: gr.update(value=model.scene()),
            self.command: model.command(),
            self.status: model.status(),
            self.timer: gr.update(active=busy),
            self.preview: can_start,
            self.run: can_start.copy(),
            self.cancel: gr.update(visible=busy),
            self.undo: gr.update(interactive=bool(state.marks)),
            self.clear: gr.update(interactive=bool(state.marks)),
            self.calibrate: gr.update(visible=not calibration),
            self.uncalibrate: gr.update(
                visible=bool(calibration), value=f"Go without {calibration}"
            ),
            self.controls["tool"]: gr.update(info=_HINTS[settings.tool]),
            self.controls["brush"]: gr.update(visible=settings.tool == "brush"),
            self.controls["grow"]: gr.update(visible=state.mode == "remove"),
            self.controls["by"]: gr.update(visible=not settings.reframe),
            self.controls["aspect"]: gr.update(visible=settings.reframe),
            self.controls["fov"]: gr.update(visible=not calibration),
            self.controls["camera"]: gr.update(visible=bool(calibration)),
        }


def _act(state: AppState, report: dict[str, Any]) -> None:
    """Do what the user did in the viewer."""
    match report:
        case {"kind": "click", "x": int(x), "y": int(y), "frame": int(frame), "keep": keep}:
            state.mark(Click(x, y, frame, positive=not keep))
        case {"kind": "stroke", "points": [_, *_] as points, "radius": int(radius), "keep": keep}:
            state.mark(Stroke(tuple((int(x), int(y)) for x, y in points), radius, keep))
        case {"kind": "undo"} if state.mode == "remove":
            del state.marks[-1:]
        case {"kind": "example"}:
            state.open_example()


def _html(name: str, script: str | None = None) -> gr.HTML:
    return gr.HTML(elem_id=name, js_on_load=script, apply_default_css=False)


def _button(text: str, size: Any = "md", **options: Any) -> gr.Button:
    return gr.Button(text, size=size, min_width=80, **options)


def _entry(label: str, placeholder: str, *, visible: bool = True) -> gr.Textbox:
    return gr.Textbox(label=label, placeholder=placeholder, max_lines=1, visible=visible)
