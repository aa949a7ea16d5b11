#include "absl/strings/str_cat.h"
#include "agent/host/advice.h"
#include "base/text.h"

namespace gfxdepot::agent {

const Advice kAdvice = {
    .drivers_log = "in the Event Viewer's System log",
    .earlier_log = "in the Event Viewer's System log",
    .on_denial =
        "Let the user open the file named, and see whether a virus scanner "
        "blocks it.",
    .on_no_runtime =
        "Install AMD's newest driver, which brings HIP; `gfxdepot doctor` says "
        "what is lacking.",
    .on_impostor = "Take that copy out of the TENSILE_LIBPATH variables.",
    .on_unfit_path = "Choose a folder without ';' or unprintable characters",
    .on_closed_folder =
        "Right-click Start, choose Terminal (Admin), and run the same command "
        "there",
    .keep_rights = "--check-user $env:USERNAME",
    .temporary_place = "TMP",
    .shell = "powershell",
    .call = "& "};

// In double quotes it suits cmd.exe too, if neither would act on it there.
std::string CommandWord(const Path& path) {
  const std::string text = path.native();
  const bool plain = text.find_first_of("$`%\xe2") == std::string::npos &&
                     !text.ends_with('\\');
  return plain ? absl::StrCat("\"", text, "\"") : PowerShellWord(text);
}

}  // namespace gfxdepot::agent
