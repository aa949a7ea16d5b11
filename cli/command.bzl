"""Declares one sub-command of the program."""

def command(name, deps = []):
    """The library NAME_command, from NAME_command.cc, which registers itself."""
    native.cc_library(
        name = name + "_command",
        srcs = [name + "_command.cc"],
        copts = ["-O1"],
        deps = [":command", "//base:status"] + deps,
        alwayslink = True,
    )
