"""Scheduled tasks: setting them up, starting their runs, and judging what each run left."""
