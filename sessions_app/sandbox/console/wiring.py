"""The descriptors between the relay, Oda and the program. They are made before the first two part."""

import os
import socket

STDIN, STDOUT, STDERR = 0, 1, 2


class Wiring:
    """What is a terminal for Oda is the pty for the program. Other output goes through pipes, byte for byte."""

    def __init__(self, output: int) -> None:
        """`output` is the descriptor for the program's standard output."""
        self.master, self.terminal = os.openpty()
        self.to_oda, self.to_relay = socket.socketpair()
        self.to_leader, leaders_end = socket.socketpair()
        self.is_interactive = os.isatty(output)
        self.screen = next(filter(os.isatty, (output, STDERR, STDIN)), None)
        self.routes = {self.master: STDERR if self.screen is None else self.screen}
        """For each of the relay's ends, where what comes out of it goes."""
        programs_input = self.terminal if os.isatty(STDIN) else os.dup(STDIN)
        programs_output = self._leading_to(output)
        # One pipe keeps the two in order.
        programs_errors = programs_output if os.path.sameopenfile(output, STDERR) else self._leading_to(STDERR)
        self.for_leader = [leaders_end.detach(), programs_input, programs_output, programs_errors]

    def _leading_to(self, destination: int) -> int:
        if os.isatty(destination):
            return self.terminal
        reading, writing = os.pipe()
        self.routes[reading] = destination
        return writing

    def close_relays_ends(self) -> None:
        self.to_oda.close()
        self.to_leader.close()
        for descriptor in self.routes:
            os.close(descriptor)

    def close_programs_ends(self) -> None:
        for descriptor in {self.terminal, *self.for_leader}:
            os.close(descriptor)
