"""Makes a cc_library of each installed library, with the flags that pkg-config gives."""

_LIBRARY = """
cc_library(
    name = {name},
    defines = {defines},
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _words(text):
    return [word for word in text.strip().split(" ") if word]

def _pkg_config(ctx, option, packages):
    result = ctx.execute(["pkg-config", option] + _words(packages))
    if result.return_code:
        fail("%s\nRun ./dev build, which installs missing packages." % result.stderr)
    return _words(result.stdout)

def _library(name, defines, linkopts):
    return _LIBRARY.format(name = repr(name), defines = repr(defines), linkopts = repr(linkopts))

def _system_libraries(ctx):
    rules = [
        _library(
            name,
            [flag[2:] for flag in _pkg_config(ctx, "--cflags", packages) if flag.startswith("-D")],
            _pkg_config(ctx, "--libs", packages),
        )
        for name, packages in ctx.attr.packages.items()
    ] + [_library(name, [], _words(flags)) for name, flags in ctx.attr.plain.items()]
    ctx.file("BUILD", 'exports_files(["versions.txt"])\n' + "".join(rules))
    versions = ctx.execute(["dpkg-query", "-W", "-f", "${Package} ${Version}\n"] + ctx.attr.precompiled)
    ctx.file("versions.txt", versions.stdout)

system_libraries = repository_rule(
    implementation = _system_libraries,
    attrs = {
        "packages": attr.string_dict(),
        "plain": attr.string_dict(),
        "precompiled": attr.string_list(doc = "Debian packages that a precompiled header depends on."),
    },
    local = True,
)
