"""Runs processes under the access rule. docs/sandbox.md says what each sandbox does and does not isolate."""

from sessions_app.sandbox.backends import Backend, NoSandbox, describe, in_use
from sessions_app.sandbox.process import Command, Process, Streams, prepare
from sessions_app.sandbox.trial import Guarantee

__all__ = ["Backend", "Command", "Guarantee", "NoSandbox", "Process", "Streams", "describe", "in_use", "prepare"]
