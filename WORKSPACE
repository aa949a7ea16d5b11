workspace(name = "gfxdepot")

# Bazel would download these rule sets, so each is named here first. Debian 12's
# rules_cc needs a newer Bazel than Debian 12's, hence the local stand-ins.
local_repository(
    name = "rules_cc",
    path = "tools/bazel/rules_cc",
)

local_repository(
    name = "rules_python",
    path = "tools/bazel/rules_python",
)

local_repository(
    name = "rules_java",
    path = "/usr/share/bazel/rules/java",
)

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)

load("//tools/bazel:system_libraries.bzl", "system_libraries")

# Debian's libraries: `@system//:zstd` links what pkg-config lists for libzstd.
system_libraries(
    name = "system",
    packages = {
        "absl": "absl_btree absl_flat_hash_map absl_flat_hash_set absl_random_random absl_statusor absl_str_format absl_strings absl_synchronization absl_time",
        "archive": "libarchive",
        "ctemplate": "libctemplate",
        "curl": "libcurl",
        "gmock": "gmock",
        "gmock_main": "gmock_main",
        "grpc": "grpc++",
        "httplib": "cpp-httplib",
        "lzma": "liblzma",
        "microhttpd": "libmicrohttpd gnutls",
        "openssl": "openssl",
        "pq": "libpq",
        "prometheus": "prometheus-cpp-core",
        "protobuf": "protobuf",
        "pugixml": "pugixml",
        "re2": "re2",
        "sqlite": "sqlite3",
        "systemd": "libsystemd",
        "zip": "libzip",
        "zlib": "zlib",
        "zstd": "libzstd",
    },
    # These ship no pkg-config file.
    plain = {
        "rapidcheck": "-lrapidcheck",
        "win32": "",
    },
    precompiled = [
        "clang-22",
        "libabsl-dev",
        "libc6-dev",
        "libgtest-dev",
        "libprotobuf-dev",
        "libre2-dev",
        "libstdc++-12-dev",
        "linux-libc-dev",
    ],
    # What tools/windows/build_libraries.sh makes, and Windows' own.
    windows = {
        "absl": "-labsl -lbcrypt -ldbghelp",
        "archive": "-DLIBARCHIVE_STATIC -larchive -lbcrypt -lbz2 -llzma -lz -lzstd",
        "curl": "-DCURL_STATICLIB -lcurl -lbcrypt -lcrypt32 -lcrypto -liphlpapi -lnghttp2 -lsecur32 -lssl -lws2_32",
        "gmock": "-lgmock",
        "gmock_main": "-lgmock",
        "lzma": "-DLZMA_API_STATIC -llzma",
        "openssl": "-lcrypto -lws2_32",
        "protobuf": "-lprotobuf",
        "re2": "-lre2",
        "win32": "-lcfgmgr32 -liphlpapi -lntdll -lole32 -lrstrtmgr -lsetupapi -luuid",
        "zip": "-DZIP_STATIC -lzip -lbcrypt -lbz2 -llzma -lz",
        "zlib": "-lz",
        "zstd": "-lzstd",
    },
)

load("//tools/windows:toolchain.bzl", "windows_libraries")

windows_libraries(name = "windows_libraries")
