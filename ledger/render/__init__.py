"""One description of a decision, shown as terminal text, Markdown or HTML.

`description` puts a decision into words, with the help of its rule's `display` module if there is
one. The back ends `terminal`, `comment` and `html` only lay that out, and know no rule.
"""
