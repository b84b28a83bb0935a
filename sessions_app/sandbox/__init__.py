"""Runs commands under the access rule. docs/sandbox.md says what each sandbox does and does not isolate."""

from sessions_app.sandbox.backends import Backend, NoSandbox, argv_for, describe, probe
from sessions_app.sandbox.process import Command, prepare, run

__all__ = ["Backend", "Command", "NoSandbox", "argv_for", "describe", "prepare", "probe", "run"]
