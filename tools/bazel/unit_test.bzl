"""The one way to declare a GoogleTest program."""

def unit_test(name, srcs = None, deps = [], copts = [], size = "medium", **attributes):
    """Builds NAME.cc, or `srcs`. Test code is not optimised: that halves its compile time."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        copts = ["-O0"] + copts,
        linkstatic = True,
        size = size,
        deps = deps + ["//testing:matchers", "@system//:gmock_main"],
        **attributes
    )
