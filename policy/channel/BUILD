cc_library(
    name = "channel",
    srcs = [
        "cohort.cc",
        "listing.cc",
        "retention.cc",
        "rollout.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = [
        "//db:__pkg__",
        "//server:__subpackages__",
    ],
    deps = [
        "//base:digest",
        "//base:message",
        "//base:status",
        "//policy:fleet",
        "//proto:catalog",
    ],
)
