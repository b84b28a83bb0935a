"""Runs commands under the access rule. docs/tools.md says what each sandbox does and does not isolate."""

from sessions_app.sandbox.backends import NoSandbox, argv_for, describe, probe
from sessions_app.sandbox.process import Command, prepare, run

__all__ = ["Command", "NoSandbox", "argv_for", "describe", "prepare", "probe", "run"]
