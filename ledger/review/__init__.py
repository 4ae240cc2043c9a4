"""Checks that a reviewer runs."""
