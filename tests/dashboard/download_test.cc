// "Which download do I need?": its verdicts, its next steps and its zips.

#include <zip.h>

#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "testing/matchers.h"
#include "testing/packs/tensile_writer.h"
#include "tests/dashboard/site.h"

namespace gfxdepot::tests {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;

constexpr char kNote[] = "gfxdepot-README.txt";
constexpr char kOverride[] = "HSA_OVERRIDE_GFX_VERSION";

auto HasNoZip() { return Not(HasSubstr("Download zip")); }
auto HasFile(const std::string& path) { return Contains(Key(path)); }

// What rocminfo prints for a CPU and these GPUs, each an arch and a product.
std::string Rocminfo(
    const std::vector<std::pair<std::string, std::string>>& gpus) {
  std::string text =
      "ROCk module is loaded\n==========\nHSA Agents\n==========\n"
      "*******\nAgent 1\n*******\n  Name: AMD EPYC 7302\n  Node: 0\n"
      "  Device Type: CPU\n";
  int node = 0;
  for (const auto& [arch, product] : gpus) {
    ++node;
    absl::StrAppend(&text, "*******\nAgent ", node + 1,
                    "\n*******\n  Name: ", arch,
                    "\n  Marketing Name: ", product, "\n  Node: ", node,
                    "\n  Device Type: GPU\n");
  }
  return text + "*** Done ***\n";
}

class DownloadTest : public SiteTest {
 protected:
  void Publish(const std::string& name, std::vector<std::string> targets,
               const std::string& os, int hip_major = 6) {
    fleet_.Upload({.name = name,
                   .version = absl::StrCat(hip_major, ".4"),
                   .targets = std::move(targets),
                   .os = os,
                   .hip_major = hip_major,
                   .tensile_pack = name != "rocfft"});
  }

  void Upload(const Path& path, const std::string& rocm) {
    ASSERT_THAT(server_.Run({"upload", path, "--name", "rocblas", "--version",
                             rocm, "--rocm", rocm}),
                ExitsWith(0));
  }

  void PublishKernels(const std::string& target, const std::string& rocm) {
    const Path folder = folder_.path() / rocm;
    ASSERT_OK(fixtures::WriteLazyPack(folder / "library", {target}));
    Upload(folder, rocm);
  }

  // As a reader sees it: with no tags, and no line breaks.
  std::string Answer(const std::string& gpu, const std::string& more) {
    std::string page = Ask(gpu, more).body;
    page.erase(0, page.find("<div id=\"answer\">"));
    RE2::GlobalReplace(&page, "<[^>]*>", "");
    RE2::GlobalReplace(&page, R"(\s+)", " ");
    return absl::StrReplaceAll(page, {{"&#39;", "'"}, {"&quot;", "\""}});
  }

  // The files of a zip, by their paths.
  std::map<std::string, std::string> Unzip(const std::string& link) {
    const HttpResponse response = Get(link, {reader_});
    const Path file = folder_.path() / "download.zip";
    EXPECT_OK(WriteFileDurably(file, response.body));
    const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
        zip_open(file.c_str(), ZIP_RDONLY, nullptr), zip_discard);
    EXPECT_NE(zip, nullptr) << response.body;
    std::map<std::string, std::string> files;
    zip_stat_t entry;
    for (int i = 0; zip && zip_stat_index(zip.get(), i, 0, &entry) == 0; ++i) {
      std::string& content = files[entry.name] = std::string(entry.size, '\0');
      zip_file_t* open = zip_fopen_index(zip.get(), i, 0);
      EXPECT_EQ(zip_fread(open, content.data(), entry.size), content.size());
      zip_fclose(open);
    }
    return files;
  }

  std::map<std::string, std::string> ZipFor(const std::string& gpu,
                                            const std::string& more) {
    return Unzip(LinkIn(Ask(gpu, more).body));
  }

  const TempFolder folder_ = TempFolder::Create().value();
};

TEST_F(DownloadTest, OneZipHoldsAllThatTheProgramLoadsForThePastedGpu) {
  for (const char* name : {"rocblas", "hipblaslt", "rocfft"}) {
    Publish(name, {"gfx1030", "gfx1103"}, "windows", 7);
  }
  const std::string report =
      std::string(100'000, '-') +
      "\r\ndevice# 0\r\nName: AMD Radeon\r\ngcnArchName: gfx1103\r\n";
  EXPECT_THAT(Answer(report, "&layout=ollama&release=0.30"),
              HasSubstr("Ollama 0.30.0 to 0.31.1 can use your gfx1103 with"));
  auto zip = ZipFor(report, "&layout=ollama&release=0.30");
  EXPECT_THAT(zip, AllOf(HasFile("lib/ollama/rocm_v7_1/rocblas.dll"),
                         HasFile("lib/ollama/rocm_v7_1/hipblaslt.dll"),
                         Each(Key(Not(HasSubstr("rocfft")))),
                         Each(Key(Not(HasSubstr("gfx1030"))))));
  EXPECT_THAT(zip[kNote], HasSubstr("OLLAMA_IGPU_ENABLE=1\r\n"));
  EXPECT_THAT(ZipFor(report, "&layout=hip-sdk&rocm=rocm-7.1"),
              AllOf(HasFile("bin/rocfft.dll"),
                    HasFile("bin/rocblas/library/"
                            "TensileLibrary_lazy_gfx1103.dat")));
  zip = ZipFor(report, "&layout=plain");
  EXPECT_THAT(
      zip, AllOf(HasFile("rocblas/rocblas.dll"), HasFile("rocfft/rocfft.dll")));
  EXPECT_THAT(zip[kNote], HasSubstr("Close the program"));
}

TEST_F(DownloadTest, ALibraryThatFitsIsNoVerdictOnTheProgram) {
  Publish("rocblas", {"gfx1030"}, "windows", 7);
  Publish("hipblaslt", {"gfx1103"}, "windows", 7);
  EXPECT_THAT(Answer("780M", "&layout=ollama&release=0.31.0"),
              AllOf(HasSubstr("No download here lets Ollama"),
                    HasSubstr("The rocblas here does not fit"),
                    HasSubstr("For another program"), HasNoZip()));
  EXPECT_THAT(Answer("780M", "&layout=plain"),
              AllOf(HasSubstr("only some of the code"),
                    HasSubstr("The rocblas here does not fit")));
}

TEST_F(DownloadTest, TheProgramsOwnEngineCounts) {
  Publish("rocblas", {"gfx1031"}, "windows", 7);
  EXPECT_THAT(Answer("RX 6700 XT", "&layout=ollama"),
              AllOf(HasSubstr("needs another engine to use your gfx1031"),
                    HasSubstr("ollama-for-amd")));
  EXPECT_THAT(ZipFor("RX 6700 XT", "&layout=ollama")[kNote],
              HasSubstr("whose engine has code for gfx1031"));
  Publish("rocblas", {"gfx1031"}, "linux", 7);
  EXPECT_THAT(Answer("RX 6700 XT", "&layout=ollama&os=linux"),
              AllOf(HasSubstr("with no download"), HasNoZip(),
                    HasSubstr("HSA_OVERRIDE_GFX_VERSION=10.3.0")));
}

TEST_F(DownloadTest, ABuildForHip6SaysWhichReleasesOfOllamaItFits) {
  Publish("rocblas", {"gfx1012"}, "windows");
  EXPECT_THAT(Answer("RX 5500 XT", "&layout=ollama"),
              AllOf(HasSubstr("Ollama 0.5.8 to 0.24.0 can use your gfx1012"),
                    HasSubstr("That is not the newest")));
  EXPECT_THAT(ZipFor("RX 5500 XT", "&layout=ollama")[kNote],
              HasSubstr("Ollama 0.5.8 to 0.24.0"));
  EXPECT_THAT(ZipFor("RX 5500 XT", "&layout=ollama&release=v0.5.4"),
              HasFile("lib/ollama/rocblas.dll"));
  EXPECT_THAT(Answer("RX 5500 XT", "&layout=ollama&release=0.32.1&rocm=6.2"),
              AllOf(HasSubstr("lets Ollama 0.31.2 and later use"), HasNoZip(),
                    HasSubstr("Ollama 0.5.8 to 0.24.0 ✓with a zip")));
}

TEST_F(DownloadTest, ACardThatNothingServesIsToldWhatToGet) {
  EXPECT_THAT(
      Answer("RX 9070", "&os=linux"),
      AllOf(HasSubstr("a Linux build for gfx1201"), HasSubstr("device-gfx1201"),
            HasSubstr("-DGPU_TARGETS=gfx1201")));
  EXPECT_THAT(Answer("RX 6600", "&os=linux"),
              HasSubstr("With AMD's ROCm ✓no download needed"));
  fleet_.Upload({});
  for (const auto& [gpu, more, says] :
       {std::tuple("RX 6700 XT", "&os=windows", "On Linux ✓with a zip"),
        std::tuple("RX 6800", "&os=linux&rocm=5.7", "HIP 6 ✓with a zip"),
        std::tuple("RX 6800", "&os=linux&rocm=new", "like 6.2"),
        std::tuple("RX 6800", "&layout=ollama&release=new", "like 0.12.3"),
        std::tuple("RX 9070", "&os=linux", "no code for gfx1201")}) {
    EXPECT_THAT(Answer(gpu, more), AllOf(HasSubstr(says), HasNoZip()));
    EXPECT_THAT(Ask(gpu, more).body, HasSubstr(gpu));
  }
}

TEST_F(DownloadTest, WhatNamesNoGpuIsToldWhatToPaste) {
  for (const auto& [text, says] :
       {std::pair("AMD Radeon(TM) Graphics", "Hardware Ids"),
        {"RX 6750 GRE", "It is one of gfx1031 gfx1032"},
        {"Radeon RX 12345", "hipInfo"},
        {"GeForce RTX 4090", "NVIDIA"},
        {"Intel Arc A770", "Intel"},
        {"bash: rocminfo: command not found", "did not find rocminfo"}}) {
    EXPECT_THAT(Answer(text, ""),
                AllOf(HasSubstr(says), HasSubstr("Where to find your GPU"),
                      Not(HasSubstr("`")), HasNoZip()));
  }
}

TEST_F(DownloadTest, WithNoVersionTheNewestWinsAndTheOthersAreAChoice) {
  Publish("rocblas", {"gfx1030"}, "linux");
  PublishKernels("gfx1032", "5.7");
  EXPECT_THAT(Answer("RX 6600", "&os=linux"),
              AllOf(HasSubstr("your gfx1032 and HIP 6"),
                    HasSubstr("HIP 5.7 ✓with a zip rocblas 5.7")));
  auto zip = ZipFor("RX 6600", "&os=linux&layout=hip-sdk&rocm=ROCm+5.7.1");
  EXPECT_THAT(zip,
              HasFile("lib/rocblas/library/TensileLibrary_lazy_gfx1032.dat"));
  EXPECT_THAT(zip[kNote],
              AllOf(HasSubstr("/opt/rocm"), Not(HasSubstr("HIP_PATH"))));
}

TEST_F(DownloadTest, LooseCodeIsNotOfferedForAProgramsFolder) {
  const Path file = folder_.path() / "loose" / "kernel.hsaco";
  ASSERT_OK(fixtures::Put(file, fixtures::BuildCodeObject("gfx1012").value()));
  Upload(file.parent_path(), "6.2");
  EXPECT_THAT(Answer("RX 5500 XT", "&layout=ollama"), HasNoZip());
  EXPECT_THAT(ZipFor("RX 5500 XT", "&layout=plain"), HasFile("kernel.hsaco"));
}

TEST_F(DownloadTest, GpusAreNumberedOnlyWhereTheTextNumbersThem) {
  Publish("rocblas", {"gfx1030"}, "linux");
  for (const char* names : {"RX 6600\nRX 9070", "RX 9070\nRX 6600"}) {
    const auto unnumbered =
        AllOf(Not(HasSubstr("VISIBLE_DEVICES")),
              HasSubstr("HSA_OVERRIDE_GFX_VERSION=10.3.0"),
              HasSubstr("gfx1201 cannot be used with the rest"));
    EXPECT_THAT(Answer(names, "&os=linux&rocm=6.4"), unnumbered);
    EXPECT_THAT(ZipFor(names, "&os=linux&rocm=6.4")[kNote], unnumbered);
  }
  const std::string report = Rocminfo(
      {{"gfx1201", "AMD Radeon RX 9070"}, {"gfx1030", "AMD Radeon RX 6800"}});
  const auto numbered = AllOf(HasSubstr("ROCR_VISIBLE_DEVICES=1"),
                              HasSubstr("gfx1201 is then turned off"));
  EXPECT_THAT(Answer(report, ""), numbered);
  EXPECT_THAT(ZipFor(report, "")[kNote], numbered);
}

TEST_F(DownloadTest, AnOverrideIsRemovedOnlyIfItIsInTheWay) {
  const std::string report = Rocminfo({{"gfx1030", "AMD Radeon RX 6700 XT"}});
  const std::string remove = absl::StrCat("Remove the variable ", kOverride);
  Publish("rocblas", {"gfx1031"}, "linux");
  EXPECT_THAT(Answer(report, ""), HasSubstr(remove));
  EXPECT_THAT(Answer(report, "&layout=ollama"),
              AllOf(Not(HasSubstr(remove)), HasSubstr("=10.3.0")));
}

TEST_F(DownloadTest, ALogGivesTheSystemTheProgramAndTheCause) {
  const std::string log =
      "time=2025-03-02T10:00:00.000+01:00 level=INFO source=routes.go:1256 "
      "msg=\"Listening on 127.0.0.1:11434 (version 0.5.13)\"\n"
      "time=2025-03-02T10:00:01.000+01:00 level=WARN source=amd_windows.go:139 "
      "msg=\"amdgpu is not supported (supported types:[gfx1031])\" "
      "gpu_type=gfx1012 gpu=0 library=C:\\Users\\a\\AppData\\Local\\Programs\\"
      "Ollama\\lib\\ollama\\rocm\n";
  Publish("rocblas", {"gfx1012"}, "windows");
  const std::string answer = Answer(log, "");
  EXPECT_THAT(answer, HasSubstr("Ollama 0.5.8 to 0.24.0 can use your gfx1012"));
  EXPECT_LT(answer.find("gfx1031"), answer.find("can use your"));
  EXPECT_THAT(Answer(Rocminfo({{"gfx1012", "Radeon RX 5500"}}), "&os=windows"),
              HasSubstr("comes from Linux, but this answer is for Windows"));
}

TEST_F(DownloadTest, APickKeepsTheOtherGpusAndTheButtonFollowsTheForm) {
  Publish("rocblas", {"gfx1012", "gfx1031", "gfx1032"}, "windows");
  const std::string names = "RX 6750 GRE\nRX 5500 XT";
  EXPECT_THAT(Answer(names, "&picked=0%3Dgfx1032"),
              HasSubstr("your gfx1012 and gfx1032"));
  EXPECT_THAT(
      Answer(names, "&picked=0%3Dgfx900,7%3Dgfx1031,x"),
      AllOf(HasSubstr("code for your gfx1012 and HIP"),
            HasSubstr("leaves out a GPU"), Not(HasSubstr("turned off"))));
  HttpResponse sent = Ask("RX 5500 XT", "&layout=hip-sdk&then=download");
  EXPECT_EQ(sent.status, 303);
  EXPECT_THAT(
      Get(sent.headers["location"], {reader_}).headers["content-disposition"],
      HasSubstr("hip-sdk-rocblas-6.4-gfx1012.zip"));
  EXPECT_THAT(Answer("RX 9070", "&then=download"), HasSubstr("No download"));
}

TEST_F(DownloadTest, LinksThatNameOneBuildGiveItInAnyLayout) {
  Publish("demo", {"gfx1030", "gfx1100"}, "linux");
  Publish("rocblas", {"gfx1030"}, "linux");
  auto zip = Unzip(
      "/download.zip?channel=stable&name=demo&gpus=gfx906@1,gfx1031@2&os=linux"
      "&rocm=6.2&layout=ollama");
  EXPECT_THAT(zip, AllOf(HasFile("lib/ollama/rocm/libdemo.so.6"),
                         Each(Key(Not(HasSubstr("rocblas"))))));
  EXPECT_THAT(zip[kNote], HasSubstr("ROCR_VISIBLE_DEVICES=1"));
}

TEST_F(DownloadTest, AZipOfSeveralBuildsIsAllOrNothing) {
  Publish("rocblas", {"gfx1012"}, "windows");
  Publish("hipblaslt", {"gfx1012"}, "windows");
  fleet_.OpenToPublic("stable");
  const std::string link = LinkIn(Ask("gfx1012", "&layout=ollama").body);
  EXPECT_EQ(Get(link, {"Range: bytes=5-"}).status, 206);
  fleet_.Block("hipblaslt=6.4", "gfx1012", "ticket 7");
  EXPECT_THAT(Get(link).body, HasSubstr("withheld by the publisher"));
  fleet_.Block("rocblas=6.4", "gfx1012", "ticket 7");
  EXPECT_THAT(Get("/download?gpu=gfx1012&layout=hip-sdk").body,
              AllOf(HasSubstr("withheld by the publisher"),
                    Not(HasSubstr("ticket")), HasNoZip()));
}

TEST_F(DownloadTest, AnErrorPageLeadsAVisitorBackToTheDownloads) {
  fleet_.OpenToPublic("stable");
  for (const char* target :
       {"/nowhere", "/download.zip?name=gone&gpus=gfx906"}) {
    EXPECT_THAT(Get(target, {"Accept: text/html"}).body,
                AllOf(HasSubstr("href=\"/download\""),
                      Not(HasSubstr("href=\"/\"")), Not(HasSubstr("sign-in"))));
    EXPECT_THAT(Get(target, {"Accept: text/html", reader_}).body,
                HasSubstr("front page"));
  }
}

}  // namespace
}  // namespace gfxdepot::tests
