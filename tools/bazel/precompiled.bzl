"""Precompiles a header of system includes, with the options that a cc_library would get."""

def _precompiled_header(ctx):
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    options = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = features,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
            use_pic = True,
        ),
    )

    # Read from standard input, it leaves no path of this sandbox in the result.
    ctx.actions.run_shell(
        inputs = [ctx.file.src, ctx.file._versions],
        outputs = [ctx.outputs.out],
        arguments = [ctx.file.src.path, toolchain.compiler_executable] + options + ["-o", ctx.outputs.out.path],
        command = '"${@:2}" -fpch-instantiate-templates -Xclang -fno-pch-timestamp -xc++-header - <"$1"',
        mnemonic = "Precompile",
        use_default_shell_env = True,
    )

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(),
        "out": attr.output(),
        "src": attr.label(allow_single_file = True),
        "_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_versions": attr.label(default = "@system//:versions.txt", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
