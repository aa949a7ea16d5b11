load("//tools/bazel:cc.bzl", "library", "package_library", "unit_test")

package(default_visibility = ["//visibility:public"])

package_library(
    name = "base",
    exclude = ["release.h"],
    deps = [
        "@system//:openssl",
        "@system//:zstd",
    ],
)

unit_test(
    name = "base_test",
    srcs = glob(["*_test.cc"]),
    deps = [":base"],
)

# ./dev passes the commit as --embed_label.
genrule(
    name = "release_source",
    srcs = ["//:VERSION"],
    outs = ["release.cc"],
    cmd = """cat >$@ <<END
#include "base/release.h"
const char* gfxdepot::ReleaseVersion() { return "$$(cat $<)"; }
const char* gfxdepot::ReleaseCommit() { return "$$(sed -n 's/^BUILD_EMBED_LABEL *//p' bazel-out/stable-status.txt)"; }
END""",
    stamp = True,
)

cc_library(
    name = "release",
    srcs = ["release.cc"],
    hdrs = ["release.h"],
)
