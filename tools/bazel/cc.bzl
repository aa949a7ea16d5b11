"""The ways to declare C++ code. Each compiles it with a precompiled header.

`speed` says how much optimisation the code is worth, since that costs compile time:
"full" for what handles bulk data, "some" for the rest of the product, "none" for tests.
"""

load(":precompiled.bzl", "precompiled_header")

_LEVELS = {"full": "-O2", "some": "-O1", "none": "-O0"}

def per_system(linux = [], windows = []):
    return select({"@system//:windows": windows, "//conditions:default": linux})

def sources(patterns = ["*.cc"], exclude = []):
    """The files that match, but for those that are named for the other system."""
    return per_system(
        linux = native.glob(patterns, exclude = exclude + ["*windows.cc", "*windows_test.cc"]),
        windows = native.glob(patterns, exclude = exclude + ["*linux.cc", "*posix.cc", "*posix_test.cc"]),
    )

def _for_tests():
    # The second is pkg-config's for GoogleTest, and the header must agree with its users.
    return ["-DGFXDEPOT_PRECOMPILE_FOR_TESTS"] + per_system(linux = ["-DGTEST_HAS_PTHREAD=1"])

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
            copts = _options(speed) + (_for_tests() if speed == "none" else []),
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
        srcs = sources(exclude = exclude + ["*_test.cc"]),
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
