"""Compiles the bytes of files into the program."""

load(":cc.bzl", "per_system")

_ASSEMBLY = """\
#ifdef __ELF__
  .section .rodata
#else
  .section .rdata,"dr"
#endif
  .balign 16
  .globl {symbol}_begin, {symbol}_end
{symbol}_begin:
  .incbin "{path}"
{symbol}_end:
#ifdef __ELF__
  .hidden {symbol}_begin, {symbol}_end
  .section .note.GNU-stack,"",%progbits
#endif
"""

_ACCESSOR = """
extern "C" const char {symbol}_begin[], {symbol}_end[];
inline absl::string_view {function}() {{
  return {{{symbol}_begin, static_cast<size_t>({symbol}_end - {symbol}_begin)}};
}}
"""

def _embedded_sources(ctx):
    assembly = ""
    header = '#pragma once\n#include "absl/strings/string_view.h"\nnamespace %s {\n' % ctx.attr.namespace
    for target, function in ctx.attr.files.items():
        symbol = "%s_%s" % (ctx.attr.namespace.replace("::", "_"), function)
        assembly += _ASSEMBLY.format(symbol = symbol, path = target.files.to_list()[0].path)
        header += _ACCESSOR.format(symbol = symbol, function = function)
    ctx.actions.write(ctx.outputs.header, header + "}\n")
    source = ctx.actions.declare_file(ctx.label.name + ".S")
    ctx.actions.write(source, assembly)
    ctx.actions.run_shell(
        inputs = [source] + ctx.files.files,
        outputs = [ctx.outputs.object],
        arguments = [source.path, ctx.outputs.object.path] + ctx.attr.options,
        command = 'clang-22 -c "$1" -o "$2" "${@:3}"',
        mnemonic = "Embed",
        use_default_shell_env = True,
    )

_embedded = rule(
    implementation = _embedded_sources,
    attrs = {
        "files": attr.label_keyed_string_dict(allow_files = True),
        "header": attr.output(),
        "namespace": attr.string(),
        "object": attr.output(),
        "options": attr.string_list(),
    },
)

def embed(name, namespace, files, **attributes):
    """The library NAME, whose NAME.h has `absl::string_view Function()` for each "file": "Function".

    A file may be a source or a rule's one output. Its bytes are aligned to 16.
    """
    _embedded(
        name = name + "_embed",
        files = files,
        header = name + ".h",
        namespace = namespace,
        object = name + ".pic.o",
        options = per_system(windows = ["--target=x86_64-w64-mingw32"]),
        testonly = attributes.get("testonly"),
    )
    native.cc_library(
        name = name,
        srcs = [name + ".pic.o"],
        hdrs = [name + ".h"],
        linkstatic = True,
        deps = ["@system//:absl"],
        **attributes
    )
