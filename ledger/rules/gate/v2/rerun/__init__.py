"""The method `rerun`: excuse what main already has, and run the rest again until it is clear.

`docs/required-check.md` states it.

`gather` reads the judged run's rounds and main's history into `facts`. Then, purely: `past` finds a
case in main's runs and `record` reads them, `case` decides about it and `words` explains that to
the author, `leg` adds `absences` and `suite_mean`, and `judge` gives the verdict.
"""
