"""The ways to declare C++ code. Each compiles it with a precompiled header.

`speed` says how much optimisation the code is worth, since that costs compile time:
"full" for what handles bulk data, "some" for the rest of the product, "none" for tests.
"""

load(":precompiled.bzl", "precompiled_header")

_LEVELS = {"full": "-O2", "some": "-O1", "none": "-O0"}

# The second is pkg-config's for GoogleTest, and the header must agree with its users.
_FOR_TESTS = ["-DGFXDEPOT_PRECOMPILE_FOR_TESTS", "-DGTEST_HAS_PTHREAD=1"]

def _options(speed):
    if speed != "some":
        return [_LEVELS[speed]]

    # Instrumented code takes too long to optimise.
    return select({"//tools/bazel:sanitizer": ["-O0"], "//conditions:default": [_LEVELS[speed]]})

def precompiled_headers():
    """For each speed, the library precompiled_SPEED, which holds precompiled_SPEED.pch."""
    for speed in _LEVELS:
        name = "precompiled_" + speed
        precompiled_header(
            name = name + "_compile",
            src = "precompiled.h",
            out = name + ".pch",
            copts = _options(speed) + (_FOR_TESTS if speed == "none" else []),
        )
        native.cc_library(
            name = name,
            textual_hdrs = [name + ".pch"],
            visibility = ["//visibility:public"],
            deps = ["@system//:absl", "@system//:protobuf", "@system//:re2"],
        )

def _declare(rule, speed, copts = [], deps = [], **attributes):
    header = "precompiled_" + speed
    rule(
        copts = _options(speed) + ["-include-pch", "$(GENDIR)/tools/bazel/%s.pch" % header] + copts,
        deps = deps + ["//tools/bazel:" + header],
        **attributes
    )

def library(name, speed = "full", **attributes):
    """A cc_library. Abseil, protobuf and RE2 need not be among its `deps`."""
    _declare(native.cc_library, speed, name = name, **attributes)

def package_library(name, exclude = [], **attributes):
    """The library of all that its folder holds, but for tests and `exclude`."""
    library(
        name,
        srcs = native.glob(["*.cc"], exclude = exclude + ["*_test.cc"]),
        hdrs = native.glob(["*.h"], exclude = exclude),
        **attributes
    )

def program(name, speed = "some", **attributes):
    _declare(native.cc_binary, speed, name = name, **attributes)

def unit_test(name, srcs = None, deps = [], size = "medium", **attributes):
    """A GoogleTest program, from NAME.cc or `srcs`."""
    _declare(
        native.cc_test,
        "none",
        name = name,
        srcs = srcs or [name + ".cc"],
        linkstatic = True,
        size = size,
        deps = deps + ["//testing:matchers", "@system//:gmock_main"],
        **attributes
    )
