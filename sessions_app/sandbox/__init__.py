"""Runs processes under the access rule. docs/sandbox.md says what each sandbox does and does not isolate."""

from sessions_app.sandbox.backends import Backend, NoSandbox, describe
from sessions_app.sandbox.process import Command, Process, Streams, prepare

__all__ = ["Backend", "Command", "NoSandbox", "Process", "Streams", "describe", "prepare"]
