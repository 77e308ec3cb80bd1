"""A stand-in for CuPy, backed by NumPy.

It offers only what CuPy offers, and raises wherever CuPy would. It also raises in places where
CuPy would silently do the wrong thing, such as an index that is out of range.
"""
