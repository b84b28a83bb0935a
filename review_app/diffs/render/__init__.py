"""Comparisons as HTML. A string builder makes the rows, since a template loop is many times slower.

`rows(...).html` is a run of chunks of 100 rows, each meant for `content-visibility: auto`. `data-start` is the index
of a chunk's first row: a later, coloured rendering of the same rows can replace it chunk for chunk.

    <div class="chunk" data-start="0">ROWS</div>

A unified row has one number cell and one line. A split row has two of each, the old side first:

    <div class="row"><span class="num" data-old="7" data-new="8"></span><span class="line">TEXT</span></div>
    <div class="row" data-hunk="0" data-first>
      <span class="num removed" data-old="9"></span><del class="line">TEXT</del>
      <span class="num added" data-new="10"></span><ins class="line">TEXT</ins></div>

- Number cells are empty. Draw `attr(data-old)`, `attr(data-new)` and the sign with CSS, so that they are not copied.
- A line is a `span` when unchanged, a `del` when removed and an `ins` when added. It needs `white-space: pre`.
- Where one side of a split row has no line: `<span class="num none"></span><span class="line none"></span>`.
- Changed rows carry `data-hunk`, the index that `revert.prepare_hunk` and `blame.steps_for` use; the first row of a
  hunk also has `data-first`. When whitespace is ignored, a hunk that is only part of a real one has no `data-hunk`.
- In TEXT, `<mark>` wraps changed words, and with colour `<span class="k">` (Pygments' short names) wraps tokens.
  `<span class="unseen">` wraps a character that is written out because it would not show, such as U+202E.

An unchanged stretch is a bar. Its numbers, counted from 1, are the arguments of `context_rows`, whose rows replace it:

    <button type="button" class="gap" data-old-start="1" data-new-start="1" data-count="24">24 unchanged lines</button>

A very long line is folded to an excerpt, after a button. Its numbers are the arguments of `whole_line`:

    <button type="button" class="unfold" data-side="new" data-line="1">Show all 1,900,000 characters</button>

`notices` gives the sentences to show above the rows. "Reading changes…" and "Could not read the changes" describe a
request, so they are the page's to show.
"""

from review_app.diffs.render.colour import highlight_lines
from review_app.diffs.render.markup import FIRST_ROWS, Rendered, context_rows, rows, whole_line
from review_app.diffs.render.wording import notices

__all__ = ["FIRST_ROWS", "Rendered", "context_rows", "highlight_lines", "notices", "rows", "whole_line"]
