#include "agent/host/advice.h"
#include "base/text.h"

namespace gfxdepot::agent {

const Advice kAdvice = {
    .drivers_log = "in `dmesg`",
    .earlier_log = "in `journalctl -k -b -1`",
    .on_denial =
        "Let the user open the file named. For the GPU's devices, run "
        "`sudo usermod -aG render,video USER` and log in again.",
    .on_no_runtime =
        "Load the amdgpu driver and install a HIP runtime that knows this "
        "GPU; `gfxdepot doctor` says which is lacking.",
    .on_impostor =
        "Take that copy out of LD_PRELOAD, LD_LIBRARY_PATH and the "
        "TENSILE_LIBPATH variables.",
    .on_unfit_path =
        "Choose a folder without ':', ';', '$' or unprintable characters",
    .on_closed_folder = "Run the same command as an administrator",
    .keep_rights = "--check-user root",
    .temporary_place = "TMPDIR",
    .shell = "sh",
    .call = ""};

std::string CommandWord(const Path& path) { return ShellWord(path.string()); }

}  // namespace gfxdepot::agent
