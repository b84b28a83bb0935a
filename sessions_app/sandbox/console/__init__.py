"""A sandboxed program on the person's own terminal, the console.

    console ── relay ── pty ── leader ── the program
                 └── Oda ── launcher ──┘

The relay is the process that the shell started. Oda is its child, so that Ctrl+Z never stops a holder of a lease or a
lock, and a key never waits for a scan.
"""
