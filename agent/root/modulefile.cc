#include "agent/root/modulefile.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "agent/root/environment.h"
#include "base/digest.h"
#include "base/status.h"
#include "base/text.h"

namespace gfxdepot::agent {
namespace {

constexpr char kMark[] = "Written by `gfxdepot fetch`, which replaces it.";

// Both scripts work alike. A load keeps gfxdepot's answer in a variable, so
// that an unload undoes just that, wherever it happens. It leaves a value that
// has changed since, as when a scheduler has given the job its GPUs. Where
// there is neither a gfxdepot nor a GPU, the plain paths do.
//
// In an unload, setenv unsets, pushenv pops, and but for Lmod, unsetenv sets.
// The old value is pushed too, as Lmod's stack may be stale or lack it.
constexpr char kTcl[] = R"tcl(#%Module
# @MARK@
module-whatis @TITLE@

set memory @MEMORY@
set program @PROGRAM@
if {![file executable $program]} {set program [lindex [auto_execok gfxdepot] 0]}
set answer @PATHS@
set unloading [module-info mode remove]
proc value_of {name} {
    if {[info exists ::env($name)]} {return $::env($name)}
}
if {$unloading} {
    set answer [value_of $memory]
} elseif {[module-info mode load] && ($program ne "" || [file exists /dev/kfd])} {
    if {$program eq ""} {error "this node needs gfxdepot on its PATH"}
    if {[catch {exec $program env --root @PREFIX@ --format module 2>@stderr} answer]} {
        error "gfxdepot cannot give this node the module"
    }
}
setenv $memory $answer

set lmod [expr {[info exists ModuleTool] && $ModuleTool eq "Lmod"}]
foreach setting [split $answer ";"] {
    regexp {^(\w+)=(.*)$} $setting -> name value
    if {$name in {LD_LIBRARY_PATH PATH CMAKE_PREFIX_PATH}} {
        prepend-path $name $value
        continue
    }
    set old [value_of [expr {$unloading ? "${memory}_$name" : $name}]]
    if {$old ne ""} {setenv ${memory}_$name $old}
    if {$old eq $value || ($unloading && [value_of $name] ne $value)} {
        continue
    } elseif {!$unloading && $value eq ""} {
        unsetenv $name
    } elseif {$old eq "" || !($lmod || $unloading)} {
        setenv $name $value
    } elseif {!$lmod} {
        unsetenv $name $old
    } elseif {$value ne ""} {
        if {!$unloading} {pushenv $name $old}
        pushenv $name $value
    }
}
)tcl";

constexpr char kLua[] = R"lua(-- @MARK@
whatis(@TITLE@)

local memory = @MEMORY@
local program = @PROGRAM@
local answer = @PATHS@
local unloading = mode() == "unload"
local function quoted(text) return "'" .. text:gsub("'", "'\\''") .. "'" end
if not isFile(program) then program = subprocess("command -v gfxdepot"):gsub("\n$", "") end
if unloading then
  answer = os.getenv(memory) or ""
elseif mode() == "load" and (program ~= "" or isFile("/dev/kfd")) then
  if program == "" then LmodError("this node needs gfxdepot on its PATH") end
  answer = subprocess(quoted(program) .. " env --root " .. quoted(@PREFIX@) ..
                      " --format module && echo done"):match("^(.*)\ndone")
  if not answer then LmodError("gfxdepot cannot give this node the module") end
end
setenv(memory, answer)

for name, value in answer:gmatch("([%w_]+)=([^;]*)") do
  if name == "LD_LIBRARY_PATH" or name == "PATH" or name == "CMAKE_PREFIX_PATH" then
    prepend_path(name, value)
  else
    local old = os.getenv(unloading and memory .. "_" .. name or name) or ""
    if old ~= "" then setenv(memory .. "_" .. name, old) end
    if old ~= value and not (unloading and (os.getenv(name) or "") ~= value) then
      if old == "" then
        setenv(name, value)
      else
        if not unloading then pushenv(name, old) end
        pushenv(name, value ~= "" and value)
      end
    end
  end
end
)lua";

// Any text as a literal of either language.
std::string Literal(absl::string_view text, bool lua) {
  const absl::string_view special = lua ? R"(\")" : R"(\"$[]{})";
  std::string literal = "\"";
  for (const char c : Printable(text)) {
    if (absl::StrContains(special, c)) literal += '\\';
    literal += c;
  }
  return literal + "\"";
}

// Lmod turns Tcl into Lua, and takes these two for part of that.
absl::Status CheckFitsModule(absl::string_view path) {
  if (path.find_first_of("\"\\") == absl::string_view::npos) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "a module cannot name ", path,
      ", as that has a double quote or a backslash; rename the folder"));
}

}  // namespace

absl::Status CheckModulefile(const Root& prefix, const Path& file) {
  RETURN_IF_ERROR(CheckFitsModule(prefix.name()));
  if (!Exists(file)) return absl::OkStatus();
  const absl::StatusOr<std::string> text = ReadFile(file, size_t{1} << 20);
  if (text.ok() && (text->empty() || absl::StrContains(*text, kMark))) {
    return absl::OkStatus();
  }
  return absl::AlreadyExistsError(absl::StrCat(
      file.string(),
      " is no modulefile of gfxdepot's, and stays as it is. Remove it, or name "
      "a new file, such as modules/rocm/7.2.4"));
}

absl::Status WriteModulefile(const Prefix& prefix, const Path& program,
                             const Path& file) {
  RETURN_IF_ERROR(CheckModulefile(prefix.root, file));
  const v1::Install& install = prefix.record.install();
  ASSIGN_OR_RETURN(Variables paths, TreeVariables(prefix.root, {install}));
  for (const auto& [name, value] : paths) {
    RETURN_IF_ERROR(CheckFitsModule(value));
  }
  std::erase_if(paths, [](const auto& one) {
    return !IsSearchPath(one.first) && !IsSdkVariable(one.first);
  });
  const bool lua = file.extension() == ".lua";
  const std::string title = absl::StrCat(
      install.artifact().name(), " ", install.artifact().version(), " for ",
      absl::StrJoin(install.tree().cut_processors(), " "));
  const std::string memory =
      "GFXDEPOT_MODULE_" +
      absl::AsciiStrToUpper(ShortId(Digest::Of(prefix.root.name()).hex()));
  RETURN_IF_ERROR(MakeFolders(AbsoluteOrSame(file).parent_path()));
  return WriteFileDurably(
      file, absl::StrReplaceAll(
                lua ? kLua : kTcl,
                {{"@MARK@", kMark},
                 {"@TITLE@", Literal(title, lua)},
                 {"@MEMORY@", Literal(memory, lua)},
                 {"@PROGRAM@", Literal(program.string(), lua)},
                 {"@PREFIX@", Literal(prefix.root.name(), lua)},
                 {"@PATHS@",
                  Literal(FormatVariables(paths, {}, "module")[0], lua)}}));
}

}  // namespace gfxdepot::agent
