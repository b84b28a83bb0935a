"""Recorded changes as people read them: ranges of turns, the step behind a line, patches and HTML."""
