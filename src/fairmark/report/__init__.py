"""Rankings in words, tables and figures. Only this package draws.

`tables.py` and `verdict.py` build one document out of `blocks.py`, which `terminal.py`, `markdown.py`, `latex.py` and
`page.py` each render, and `notebook.py` in brief. Matplotlib takes half a second to load, so only `canvas.py`,
`plots.py` and `sample_figure.py` import it, and a page's row charts (`row_chart.py`) do without.
"""
