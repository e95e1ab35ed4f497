"""What the checks do with any box, be it in QEMU or in a container."""

import subprocess
import time

PATIENCE_S = 1200


class Machine:
    """A subclass has `process`, `console`, `tunnel`, and `_shell` to make a command line."""

    def run(self, command, check=True, stdin=subprocess.DEVNULL):
        done = subprocess.run(
            self._shell(command), stdin=stdin, capture_output=True, text=True, timeout=PATIENCE_S
        )
        assert done.returncode == 0 or not check, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout if check else done.stdout + done.stderr

    def wait_for(self, command):
        return self.patiently(
            lambda: self.run(f"for _ in $(seq 30); do {command} && exit; sleep 1; done; false") or True
        )

    def patiently(self, probe):
        """The first true result of `probe`, which may fail meanwhile."""
        deadline_s, failure = time.monotonic() + PATIENCE_S, None
        while time.monotonic() < deadline_s and self.process.poll() is None:
            try:
                if result := probe():
                    return result
            except (AssertionError, OSError) as error:
                failure = error
            time.sleep(2)
        raise TimeoutError(f"{failure}\n{self.console.read_text(errors='replace')[-3000:]}")

    def send(self, path, destination):
        with path.open("rb") as file:
            self.run(f"cat >{destination}", stdin=file)
