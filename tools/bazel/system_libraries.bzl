"""Makes a cc_library of each installed library, with the flags that pkg-config gives."""

_LIBRARY = """
cc_library(
    name = {name},
    defines = select({{":windows": {windows_defines}, "//conditions:default": {defines}}}),
    linkopts = select({{":windows": {windows_linkopts}, "//conditions:default": {linkopts}}}),
    visibility = ["//visibility:public"],
)
"""

_START = """
exports_files(["versions.txt"])

config_setting(
    name = "windows",
    values = {"cpu": "x64_mingw"},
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

def _defines(flags):
    return [flag[2:] for flag in flags if flag.startswith("-D")]

def _library(ctx, name, defines, linkopts):
    windows = _words(ctx.attr.windows.get(name, ""))
    return _LIBRARY.format(
        name = repr(name),
        defines = repr(defines),
        linkopts = repr(linkopts),
        windows_defines = repr(_defines(windows)),
        windows_linkopts = repr([flag for flag in windows if flag.startswith("-l")]),
    )

def _system_libraries(ctx):
    rules = [
        _library(ctx, name, _defines(_pkg_config(ctx, "--cflags", packages)), _pkg_config(ctx, "--libs", packages))
        for name, packages in ctx.attr.packages.items()
    ] + [_library(ctx, name, [], _words(flags)) for name, flags in ctx.attr.plain.items()]
    ctx.file("BUILD", _START + "".join(rules))
    versions = ctx.execute(["dpkg-query", "-W", "-f", "${Package} ${Version}\n"] + ctx.attr.precompiled)
    ctx.file("versions.txt", versions.stdout)

system_libraries = repository_rule(
    implementation = _system_libraries,
    attrs = {
        "packages": attr.string_dict(),
        "plain": attr.string_dict(),
        "precompiled": attr.string_list(doc = "Debian packages that a precompiled header depends on."),
        "windows": attr.string_dict(doc = "For those that Windows has, the -D and -l flags there."),
    },
    local = True,
)
