"""The tables and figures of Meeuwisse's thesis (2021), and those that re-test it."""
