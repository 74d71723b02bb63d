"""The Open3D window."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import open3d
from open3d.visualization import gui, rendering

from ..io.palette import class_colour
from .session import Picture, Session, pick

_DRAG = 4  # pixels that a click may move
_SETTLE = 3.0  # s
_PANEL = 17  # font sizes wide
_HELP = "Ctrl+click: teach the thing\nDrag: turn. Wheel: zoom\nRight drag: move"


class Window:
    def __init__(self, session: Session, first: Picture, class_name: str, several: bool) -> None:
        self._session, self._picture = session, first
        self._worker, self._busy = ThreadPoolExecutor(1), False  # the window must keep drawing while the model works
        self._pressed = (0, 0)
        gui.Application.instance.initialize()
        self._window = gui.Application.instance.create_window("fs-pcseg", 1280, 800)
        em = self._window.theme.font_size

        self._scene = gui.SceneWidget()
        self._scene.scene = rendering.Open3DScene(self._window.renderer)
        self._scene.scene.set_background([0.1, 0.1, 0.12, 1])
        self._scene.scene.view.set_post_processing(False)  # tone mapping would change the classes' colours
        self._scene.set_on_mouse(self._on_mouse)

        self._name = gui.TextEdit()
        self._name.text_value = class_name
        self._negative = gui.Checkbox("It is not this class")
        self._specific = gui.Checkbox("Only this product")
        self._labels = gui.Checkbox("Show labels")
        self._labels.checked = True
        self._labels.set_on_checked(lambda _: self._draw())
        self._status, self._legend = gui.Label(""), gui.WidgetProxy()
        self._panel = gui.Vert(em // 2, gui.Margins(em, em, em, em))
        buttons = [self._button("Undo", session.undo)] + [self._button("Next cloud", session.next_cloud)] * several
        boxes = (self._negative, self._specific, self._labels)
        for widget in (gui.Label("Class"), self._name, *boxes, *buttons, gui.Label(_HELP)):
            self._panel.add_child(widget)
        self._panel.add_child(self._status)
        self._panel.add_child(self._legend)

        self._window.add_child(self._scene)
        self._window.add_child(self._panel)
        self._window.set_on_layout(self._lay_out)
        self._show(first, aim=True)
        self._window.set_on_tick_event(self._keep_drawing)

    def run(self) -> None:
        gui.Application.instance.run()
        self._worker.shutdown()

    def _keep_drawing(self) -> bool:
        """A busy renderer skips frames, and the last one asked for may be among them."""
        if unsettled := time.monotonic() < self._unsettled_until:
            self._scene.force_redraw()
        return unsettled

    def _button(self, text: str, action: Callable[[], Picture]) -> gui.Button:
        button = gui.Button(text)
        button.set_on_clicked(lambda: self._do(action))
        return button

    def _lay_out(self, context: gui.LayoutContext) -> None:
        whole, width = self._window.content_rect, _PANEL * context.theme.font_size
        self._scene.frame = gui.Rect(whole.x, whole.y, whole.width - width, whole.height)
        self._panel.frame = gui.Rect(whole.get_right() - width, whole.y, width, whole.height)

    def _on_mouse(self, event: gui.MouseEvent) -> gui.Widget.EventCallbackResult:
        """A plain click teaches nothing: it is how one begins to turn the view, or gives the window the focus."""
        still = np.hypot(event.x - self._pressed[0], event.y - self._pressed[1]) < _DRAG
        if event.type == gui.MouseEvent.Type.BUTTON_DOWN:
            self._pressed = (event.x, event.y)
        elif event.type == gui.MouseEvent.Type.BUTTON_UP and event.is_modifier_down(gui.KeyModifier.CTRL) and still:
            self._teach(event.x, event.y)
        return gui.Widget.EventCallbackResult.IGNORED

    def _teach(self, x: int, y: int) -> None:
        camera, frame = self._scene.scene.camera, self._scene.frame
        to_clip = camera.get_projection_matrix() @ camera.get_view_matrix()
        row = pick(self._picture.xyz, to_clip, (x - frame.x, y - frame.y), (frame.width, frame.height))
        name, negative, specific = self._name.text_value, self._negative.checked, self._specific.checked
        if row is None:
            self._say("There is nothing there")
        else:
            self._do(lambda: self._session.teach(name, row, negative, specific))

    def _do(self, action: Callable[[], Picture]) -> None:
        def finish(done: Future[Picture]) -> None:
            self._busy = False
            if error := done.exception():
                self._say(str(error))
            else:
                self._show(done.result(), aim=done.result().xyz is not self._picture.xyz)

        if not self._busy:
            self._busy, self._status.text = True, "Working..."
            post = gui.Application.instance.post_to_main_thread
            self._worker.submit(action).add_done_callback(lambda done: post(self._window, lambda: finish(done)))

    def _show(self, picture: Picture, aim: bool) -> None:
        self._picture = picture
        self._draw()
        if aim:
            self._scene.setup_camera(55, self._scene.scene.bounding_box, np.zeros(3))
            self._scene.look_at(np.zeros(3), picture.view.eye - picture.view.target, picture.view.up)
        legend = gui.Vert()
        for class_id, (name, points, objects) in picture.counts.items():
            label = gui.Label(f"{name}: {points:,} points, {objects} object{'s' * (objects != 1)}")
            label.text_color = gui.Color(*np.divide(class_colour(class_id), 255))
            legend.add_child(label)
        self._legend.set_widget(legend)
        self._say(picture.message)

    def _draw(self) -> None:
        colours = self._picture.labelled if self._labels.checked else self._picture.plain
        cloud = open3d.t.geometry.PointCloud(self._picture.xyz)
        cloud.point.colors = open3d.core.Tensor(colours.astype(np.float32) / 255)
        material = rendering.MaterialRecord()
        material.shader, material.point_size = "defaultUnlit", 4 * self._window.scaling
        self._scene.scene.clear_geometry()
        self._scene.scene.add_geometry("cloud", cloud, material)
        self._scene.force_redraw()
        self._unsettled_until = time.monotonic() + _SETTLE

    def _say(self, message: str) -> None:
        print(message, flush=True)
        self._status.text = message
        self._window.set_needs_layout()
        self._unsettled_until = time.monotonic() + _SETTLE
