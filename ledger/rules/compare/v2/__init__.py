"""Version 1, with a test that holds for unequal repeats, and `no_worse_than`.

`repeats` reads single trials where the arms' numbers differ, and `inference` tests them. `effort`
says how many cases a question takes, and `no_worse` holds the challenger against an allowance.
"""
