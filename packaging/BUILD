sh_test(
    name = "packaging_test",
    size = "small",
    srcs = ["packaging_test.sh"],
    data = glob([
        "examples/*",
        "systemd/*",
    ]) + [
        "//cli:gfxdepot",
        "//tools/reference:write_reference",
    ],
)
