"""A Python job on the simulator. Each kernel is named after the frames that Python says launch it."""

import ctypes
import sys
import threading

released, held = ctypes.CDLL(sys.argv[1]).sim_command, ctypes.PyDLL(sys.argv[1]).sim_command


def lines(frame):
    return [*lines(frame.f_back), frame.f_lineno] if frame else []


def launch(call=released):
    call(b"launch - k" + "_".join(map(str, lines(sys._getframe()))).encode())


class Model:
    def forward(self):
        for _ in range(3):
            launch()
        launch(held)


def deep(levels):
    return deep(levels - 1) if levels else released(b"launch - deep")


released(b"context 0")
Model().forward()
thread = threading.Thread(target=Model().forward)
thread.start()
thread.join()
deep(300)
released(b"thread launch - foreign")
released(b"join")
