"""Times every command and every public call, on a small and a large input, beside a peer or a floor.

    xvfb-run python -m benchmarks.everything [FILTER ...]

Only the rows whose names hold a FILTER are timed. Each time is CPU time, of all threads and child processes, and
the worst ratio on the large input comes first. It runs on Linux or macOS, with the `dev` extra. OpenCV
(opencv-contrib-python-headless) and Open3D are the peers where they are installed, and a floor stands in otherwise.

             Small                              Large
    Images   256x212 depth, 480x270 color       512x424 depth, 1920x1080 color
    A take   15 sets of those                   60 sets of those
    Motion   Two people for 30 s                Two people for 10 minutes
    Picture  640x360                            1920x1080
"""

from benchmarks.everything import commands, drawing, frames, motion, sources

# A show's thread goes on polling until the end, so the rows that open one come last.
ROWS = frames.ROWS | sources.ROWS | motion.ROWS | commands.ROWS | drawing.ROWS
"""The function that sets up each row, by the row's name. The name begins with that of the call or the command, and
any variant follows a comma.
"""
