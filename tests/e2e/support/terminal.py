"""A terminal to type at and read: a tmux server of its own, on a private socket."""

import re
import shlex
import tempfile
import time
from pathlib import Path

from harness import TACHO, need, run

PATIENCE_S = 60

# The shell outlives the signals that are meant for tacho, and tells how tacho left the terminal.
SCRIPT = """
trap : INT QUIT
stty -g >modes.before
{before} sh -c 'echo $$ >pid; exec "$@"' sh {command}
status=$?
stty -g >modes.after
echo "ended with $status"
read -r line
"""


class Terminal:
    """tacho, with these arguments. `before` goes in front of its command line."""

    def __init__(self, *args, width=100, height=30, before="", script=None):
        self.directory = tempfile.TemporaryDirectory()
        command = shlex.join(map(str, (TACHO, *args)))
        Path("script").write_text(script or SCRIPT.format(before=before, command=command))
        # As separate words, tmux runs it without the login shell, which may be nologin.
        shell = ["env", "-u", "NO_COLOR", "TERM=screen-256color", "bash", "script"]
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", Path.cwd(), *shell)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.tmux("kill-server")
        self.directory.cleanup()

    def tmux(self, *args):
        socket = Path(self.directory.name, "socket")
        return run(need("tmux"), "-u", "-f", "/dev/null", "-S", socket, *args).stdout

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition(text := self.text()):
            assert time.monotonic() < deadline and "Sanitizer" not in text, "\n" + text
            time.sleep(0.05)
        return text

    def shows(self, pattern, without=None):
        """Wait for a screen that matches one pattern and not another."""
        return self.until(
            lambda text: re.search(pattern, text, re.M)
            and not (without and re.search(without, text, re.M))
        )

    def cursor_line(self):
        """The text of the line that is in reverse video."""
        lines = [line for line in self.text("-e").splitlines()[1:] if "\x1b[7m" in line]
        return re.sub(r"\x1b\[[0-9;]*m", "", lines[0]) if lines else ""

    def cursor_on(self, pattern):
        self.until(lambda text: re.search(pattern, self.cursor_line()))

    def pid(self):
        return int(Path("pid").read_text())

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def ends(self, status=0):
        """Wait for the end, and insist that the terminal is as it was."""
        text = self.shows(r"ended with \d+")
        assert f"ended with {status}\n" in text, text
        assert Path("modes.before").read_text() == Path("modes.after").read_text()
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.tmux("display-message", "-p", flags) == "0 1 0\n"
        return text
