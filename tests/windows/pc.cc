#include "tests/windows/pc.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/digest.h"
#include "proto/probe.pb.h"
#include "testing/packs/archive_writer.h"
#include "testing/packs/library_writer.h"

namespace gfxdepot::tests {
namespace {

constexpr char kCards[] =
    R"(HKEY_LOCAL_MACHINE\System\CurrentControlSet\Enum\PCI)";

Path Disk() { return GetVariable("WINEPREFIX").value() + "/drive_c"; }

Path Home() {
  for (const Path& user : PathsLike(Disk(), "users/*/AppData/Local")) {
    return user.parent_path().parent_path();
  }
  return {};
}

Path DriversHip() { return Disk() / "windows/system32/amdhip64_6.dll"; }

void WriteKernels(const Path& folder, const simulation::TestLibrary& library) {
  EXPECT_OK(WriteTestKernels(folder, library, [](const std::string& processor) {
    return ReadFile(Built(processor + ".hsaco"));
  }));
}

}  // namespace

Path Built(const std::string& name) {
  return AbsoluteOrSame(".") / "testing/windows/built" / name;
}

void Copy(const Path& from, const Path& to) {
  EXPECT_OK(fixtures::Put(to, ReadFile(from).value()));
}

std::map<std::string, std::string> ContentOf(const Path& folder) {
  std::map<std::string, std::string> content;
  WalkFolder(folder, [&](const std::string& inner, const FileInfo&) {
    content[inner] = Digest::Of(ReadFile(folder / inner).value_or("")).hex();
    return true;
  });
  return content;
}

std::string ForWindows(const Path& path) {
  return absl::StrReplaceAll(path.string(),
                             {{Disk().string(), "C:"}, {"/", "\\"}});
}

WindowsPc::WindowsPc() : disk_(Disk()), home_(Home()) {
  for (const Path& folder :
       {work_, local_ / "Programs", local_ / "gfxdepot", home_ / ".lmstudio",
        disk_ / "Program Files/AMD"}) {
    EXPECT_OK(RemoveTree(folder));
  }
  for (const Path& folder : PathsLike(home_, "Comfy*")) {
    EXPECT_OK(RemoveTree(folder));
  }
  // As the zip is unpacked.
  for (const char* name : {"gfxdepot.exe", "gfxdepot-gpucheck.exe"}) {
    Copy(Path("cli/for-windows") / name, work_ / name);
  }
  Copy(Built("amdhip64_6.dll"), DriversHip());
  environment_ = {{"GFXDEPOT_SERVER", std::nullopt},
                  {"GFXDEPOT_TOKEN_FILE", std::nullopt},
                  {"TMPDIR", std::nullopt}};
  PlugIn({kRadeon780M});
}

void WindowsPc::PlugIn(const std::vector<Card>& cards) {
  std::string text = absl::StrCat("REGEDIT4\n[-", kCards, "]\n");
  for (const Card& card : cards) {
    const std::string id = absl::StrCat("VEN_1002&DEV_", card.device_id);
    absl::StrAppend(&text, "[", kCards, "\\", id, "\\0]\n",
                    R"("ClassGUID"="{4d36e968-e325-11ce-bfc1-08002be10318}")",
                    "\n\"DeviceDesc\"=\"", card.name, "\"\n",
                    R"("HardwareID"="PCI\\)", id, "&REV_C1\"\n");
  }
  EXPECT_OK(fixtures::Put(work_ / "cards.reg", text));
  EXPECT_THAT(Run(UnderWine({"reg", "import", "cards.reg"})), ExitsWith(0));
  environment_["GFXDEPOT_SIMULATED_HOST"] = absl::StrJoin(
      cards, ",",
      [](std::string* out, const Card& card) { *out += card.processor; });
}

void WindowsPc::RemoveDriversHip() const {
  EXPECT_OK(RemoveFile(DriversHip()));
}

ProcessOptions WindowsPc::UnderWine(const Arguments& words) const {
  ProcessOptions options = {words, environment_, {}, work_};
  options.arguments.insert(options.arguments.begin(),
                           std::filesystem::absolute("tools/windows/wine"));
  return options;
}

ProcessOptions WindowsPc::Exe(Arguments arguments) const {
  arguments.insert(arguments.begin(), ForWindows(work_ / "gfxdepot.exe"));
  return UnderWine(arguments);
}

ProcessResult WindowsPc::Run(const ProcessOptions& options) const {
  return RunProcess(options, absl::Minutes(5)).value();
}

std::vector<std::string> WindowsPc::Findings(const Arguments& programs) const {
  Arguments arguments = {"doctor", "--json"};
  arguments.insert(arguments.end(), programs.begin(), programs.end());
  const auto diagnosis = OutputOf<v1::Diagnosis>(Do(arguments));
  EXPECT_GT(diagnosis.programs_size(), 0);
  std::vector<std::string> reasons;
  for (const v1::Finding& finding : diagnosis.findings()) {
    reasons.push_back(finding.reason());
  }
  return reasons;
}

void WindowsPc::InstallRocblas(const Path& folder) {
  Copy(Built("amd/rocblas.dll"), folder / "rocblas.dll");
  WriteKernels(folder / "rocblas/library",
               {.processors = {"gfx1030", "gfx1100"}});
}

Path WindowsPc::InstallOllama(const Path& top, const std::string& rocm) {
  Path folder = top / "lib/ollama" / rocm;
  Copy(Built("program.exe"), top / "ollama.exe");
  for (const char* name : {"amdhip64_6.dll", "ggml-hip.dll"}) {
    Copy(Built(name), folder / name);
  }
  InstallRocblas(folder);
  return folder;
}

bool WindowsPc::Multiplies(const Path& program, const Path& folder) const {
  return Run(UnderWine(
                 {ForWindows(program), "from", ForWindows(folder), "multiply"}))
      .output.starts_with("the product is 42");
}

Path WindowsPc::Pack(int release, simulation::Flaw flaw,
                     const std::string& ending) const {
  const Path folder = work_ / absl::StrCat("pack", release);
  Copy(Built("community/rocblas.dll"), folder / "rocblas.dll");
  WriteKernels(folder / "library",
               {release, flaw, "", {"gfx1030", "gfx1100", "gfx1103"}});
  Path archive = folder.string() + ending;
  EXPECT_OK(
      fixtures::WriteArchive(archive, fixtures::MembersOf(folder).value()));
  return archive;
}

}  // namespace gfxdepot::tests
