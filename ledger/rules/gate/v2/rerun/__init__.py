"""The method `rerun`: excuse what main already has, and run the rest again until it is clear.

`gather` reads the judged run's rounds and main's history into `facts`. Then, purely: `record` reads
one case's past, `case` decides about one case, `absences` and `suite_mean` look at a whole leg,
`words` explains each case to its author, and `judge` gives the verdict.
"""
