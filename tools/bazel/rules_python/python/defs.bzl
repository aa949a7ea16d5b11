"""Stands in for rules_python with the rules that Bazel has built in."""

def py_binary(**attributes):
    native.py_binary(**attributes)

def py_library(**attributes):
    native.py_library(**attributes)

def py_test(**attributes):
    native.py_test(**attributes)
