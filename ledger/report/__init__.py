"""One self-contained HTML page of a store.

Python gathers and words everything. `page/` holds the templates, which lay out what is short,
and the scripts, which draw only the cases that are in view.
"""
