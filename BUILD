exports_files([
    ".clang-tidy",
    "VERSION",
    "docs/one-pc.md",
])

# Every cc_test depends on a coverage report generator, and the default is a download.
filegroup(
    name = "no_coverage_reports",
    visibility = ["//visibility:public"],
)
