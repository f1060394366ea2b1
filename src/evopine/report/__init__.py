"""One description of each result, shown in the terminal, a notebook, Markdown or a page."""
