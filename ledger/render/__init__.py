"""One description of a decision, shown as terminal text, Markdown or HTML."""
