"""A terminal emulator, which runs as a process of its own so that no flood of output can slow Oda. It has no Django."""
