"""What a rule or an aspect needs to treat C++ exactly as the compiler does."""

TOOLCHAIN_ATTRIBUTE = {"_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")}

def compiler_options(ctx, copts):
    """The options that a cc_library with those `copts` gets, but for its dependencies'."""
    toolchain = ctx.attr._toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = features,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + copts,
            use_pic = toolchain.needs_pic_for_dynamic_libraries(feature_configuration = features),
        ),
    )
