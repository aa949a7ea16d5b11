#include "artifact/fuzz/parsers.h"

#include <cstdlib>
#include <iostream>

#include "absl/strings/match.h"
#include "artifact/cut.h"
#include "artifact/formats/compaction.h"
#include "artifact/formats/rar.h"
#include "artifact/formats/scan.h"
#include "artifact/formats/scanners.h"
#include "artifact/formats/secrets.h"
#include "artifact/formats/seven_zip.h"
#include "artifact/ingest/summary/audience.h"
#include "artifact/ingest/summary/summarize.h"
#include "artifact/layout.h"
#include "artifact/manifest.h"
#include "artifact/paths.h"
#include "gpu/identify.h"

namespace gfxdepot::artifact {
namespace {

void Require(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "broken promise: " << promise << "\n";
  std::abort();
}

template <typename Message>
void RequireValidText(const Message& message) {
  Require(Message().ParseFromString(message.SerializeAsString()),
          "every string is UTF-8");
}

void CheckCut(const Cut& cut) {
  for (const CutEntry& entry : cut.entries) {
    Require(CleanPath(entry.path).value_or("") == entry.path,
            "paths stay inside");
    std::map<uint64_t, uint64_t> ranges;
    for (const auto& [offset, piece] : entry.extents) {
      ranges[offset] = piece.size;
    }
    for (const auto& [offset, bytes] : entry.patches) {
      ranges[offset] = bytes.size();
    }
    Require(ranges.size() == entry.extents.size() + entry.patches.size(),
            "no two ranges start together");
    uint64_t end = 0;
    for (const auto& [offset, size] : ranges) {
      Require(offset >= end && offset + size <= entry.size,
              "ranges fit their file");
      end = offset + size;
    }
  }
}

void CheckCuts(const Manifest& manifest) {
  const Cut cut = Cut::For(manifest, {"gfx1100", "gfx90a"});
  CheckCut(cut);
  for (const v1::Library& library : manifest.summary().libraries()) {
    CheckCut(LibraryUnit(manifest, cut, library).value_or(Cut()));
  }
}

// Gives the files the summary that follows from them, which no mutation would
// hit upon, and cuts the result.
absl::Status SummarizeAndCut(v1::ManifestData& data) {
  RETURN_IF_ERROR(CheckEntries(data.files()));
  ASSIGN_OR_RETURN(*data.mutable_summary(), Summarize(data));
  if (data.summary().targets().empty()) return absl::OkStatus();
  AddAudiences(data);
  data.set_format_version(kManifestFormat);
  data.mutable_summary()->set_name("name");
  data.mutable_summary()->set_version("1");
  ASSIGN_OR_RETURN(const Manifest manifest,
                   Manifest::Parse(data.SerializeAsString()));
  CheckCuts(manifest);
  return absl::OkStatus();
}

struct DividingAll final : Divider {
  bool Divides(int, const v1::CodeUnit&) override { return true; }
  void Take(int, absl::string_view) override {}
};

void MakeUpFrames(v1::FileFacts& facts) {
  for (v1::CodeUnit& unit : *facts.mutable_units()) {
    for (v1::CodeEntry& entry : *unit.mutable_entries()) {
      if (std::min(unit.room(), entry.size()) == 0) continue;
      v1::FilePiece& frame = *entry.add_frames();
      frame.set_digest(Digest::Of("").bytes());
      frame.set_size(100);
    }
  }
}

void CheckCompaction(Bytes& file) {
  const std::optional<Compaction> plan =
      PlanCompaction(file).value_or(std::nullopt);
  if (!plan) return;
  const auto fits = [&](uint64_t offset, uint64_t size) {
    return size <= plan->size && offset <= plan->size - size;
  };
  Require(plan->size < file.size(), "a compact file is smaller");
  for (const auto& [from, to, size] : plan->copies) {
    Require(file.Holds(from, size) && fits(to, size), "copies fit both files");
  }
  for (const auto& [offset, bytes] : plan->patches) {
    Require(fits(offset, bytes.size()), "patches fit the compact file");
  }
}

bool Scan(const std::string& path, absl::string_view input) {
  MemoryBytes bytes(input);
  DividingAll divider;
  const absl::StatusOr<v1::FileFacts> facts =
      ScanFile(path, bytes, Depth::kFull, &divider);
  const absl::StatusOr<v1::FileFacts> quick =
      ScanFile(path, bytes, Depth::kHeaders, &divider);
  if (!facts.ok()) return false;
  RequireValidText(*facts);
  if (!facts->fault().empty()) return false;
  Require(quick.ok() && FactsAgree(*facts, *quick),
          "a server believes what an uploader found");
  CheckCompaction(bytes);

  v1::ManifestData data;
  v1::FileEntry& file = *data.add_files();
  file.set_path(path);
  file.set_kind(v1::FileEntry::FILE);
  file.set_mode(0644);
  file.set_size(input.size());
  *file.mutable_facts() = *facts;
  MakeUpFrames(*file.mutable_facts());
  for (const v1::CodeUnit& unit : facts->units()) {
    FramesOfThinned(bytes, unit).IgnoreError();
  }
  uint64_t start = 0;
  for (const uint64_t end : SpanEnds(file)) {
    file.add_pieces()->set_size(end - std::exchange(start, end));
  }
  const absl::Status status = SummarizeAndCut(data);
  Require(status.ok() || absl::IsOutOfRange(status),
          "a scan gives a valid manifest");
  return facts->ByteSizeLong() > 0;
}

bool ScanIf(bool is_of_this_kind, absl::string_view input) {
  return is_of_this_kind && Scan("libfuzz.so", input);
}

bool ParseTensile(absl::string_view input) {
  Scan("TensileLibrary_Type_SS_gfx1100.dat", input);
  return Scan("TensileLibrary_lazy_gfx1100.dat", input);
}

bool ParseSevenZip(absl::string_view input) {
  MemoryBytes bytes(input);
  return ExamineSevenZip(bytes).ok();
}

bool ParseRar(absl::string_view input) {
  MemoryBytes bytes(input);
  return ExamineRar(bytes).ok();
}

bool HoldsSecret(absl::string_view input) {
  MemoryBytes bytes(input);
  const Secrets found = FindSecrets("file", bytes.Stream()).value();
  return found.private_key || found.token;
}

bool ParseManifest(absl::string_view input) {
  const absl::StatusOr<Manifest> manifest = Manifest::Parse(std::string(input));
  if (manifest.ok()) {
    CheckCuts(*manifest);
    CheckLibrariesHoldTheirClaims(manifest->data()).IgnoreError();
  }
  const google::protobuf::LogSilencer about_bad_text;
  v1::ManifestData data;
  if (data.ParseFromArray(input.data(), input.size())) {
    SummarizeAndCut(data).IgnoreError();
  }
  return manifest.ok();
}

bool ParseReport(absl::string_view input) {
  RequireValidText(gpu::IdentifyName(input, gpu::Tables::Builtin()));
  const auto reading = gpu::Identify(input, gpu::Tables::Builtin());
  if (!reading.ok()) return false;
  RequireValidText(reading->list);
  return !reading->list.devices().empty();
}

}  // namespace

const std::map<std::string, Parser>& Parsers() {
  using Input = absl::string_view;
  static const auto& parsers = *new std::map<std::string, Parser>{
      {"elf",
       [](Input in) { return ScanIf(absl::StartsWith(in, "\177ELF"), in); }},
      {"pe", [](Input in) { return ScanIf(absl::StartsWith(in, "MZ"), in); }},
      {"bundle", [](Input in) { return ScanIf(StartsAsBundle(in), in); }},
      {"kpack",
       [](Input in) { return ScanIf(absl::StartsWith(in, "KPAK"), in); }},
      {"7z", ParseSevenZip},
      {"rar", ParseRar},
      {"secrets", HoldsSecret},
      {"tensile", ParseTensile},
      {"manifest", ParseManifest},
      {"report", ParseReport}};
  return parsers;
}

}  // namespace gfxdepot::artifact
