#include "agent/host/library_file.h"

#include <algorithm>
#include <functional>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "artifact/formats/message_pack.h"
#include "artifact/formats/scanners.h"
#include "os/file.h"

namespace gfxdepot::agent {
namespace {

using artifact::Bytes;
using artifact::HostLayout;

void WithLibrary(const Path& path,
                 absl::FunctionRef<void(Bytes&, const HostLayout&)> read) {
  const absl::StatusOr<File> file = File::Open(path, OpenMode::kReadAtOnce);
  if (!file.ok()) return;
  artifact::FileBytes bytes(*file, file->Size().value_or(0));
  const auto layout = bytes.ReadUpTo(0, 2).value_or("") == "MZ"
                          ? artifact::ReadPe(bytes)
                          : artifact::ReadElf(bytes);
  if (layout.ok() && layout->has_value()) read(bytes, **layout);
}

// From the end, since constants follow the code.
bool RangeHolds(Bytes& bytes, uint64_t from, uint64_t to,
                absl::string_view text) {
  constexpr uint64_t kStep = 1 << 20;
  const std::boyer_moore_horspool_searcher searcher(text.begin(), text.end());
  for (uint64_t end = to; end > from;) {
    const uint64_t start = end - std::min(kStep, end - from);
    const std::string part =
        bytes.ReadUpTo(start, end - start + text.size()).value_or("");
    if (std::search(part.begin(), part.end(), searcher) != part.end()) {
      return true;
    }
    end = start;
  }
  return false;
}

struct MarkerReader final : artifact::MessagePackVisitor {
  void OnString(Keys keys, absl::string_view value) override {
    if (keys[0] == "kernel_name") marker.name = std::string(value);
    if (keys[0] == "kpack_search_paths") {
      marker.search_paths.emplace_back(value);
    }
  }

  KpackMarker marker;
};

}  // namespace

std::vector<std::string> NeededBy(const Path& library) {
  std::vector<std::string> names;
  WithLibrary(library, [&](Bytes&, const HostLayout& layout) {
    names.assign(layout.binary.needed().begin(), layout.binary.needed().end());
  });
  return names;
}

std::vector<Path> RunPathOf(const Path& library) {
  std::vector<Path> folders;
  WithLibrary(library, [&](Bytes&, const HostLayout& layout) {
    for (const absl::string_view entry :
         absl::StrSplit(layout.runpath.empty() ? layout.rpath : layout.runpath,
                        ':', absl::SkipEmpty())) {
      folders.push_back(RunPathFolder(entry, library.parent_path()));
    }
  });
  return folders;
}

Path RunPathFolder(absl::string_view entry, const Path& origin) {
  return AbsoluteOrSame(absl::StrReplaceAll(
      entry, {{"$ORIGIN", origin.string()}, {"${ORIGIN}", origin.string()}}));
}

bool HoldsText(const Path& library, absl::string_view text) {
  bool holds = false;
  WithLibrary(library, [&](Bytes& bytes, const HostLayout& layout) {
    const auto [offset, size] = layout.bundles;
    holds = RangeHolds(bytes, 0, std::min(offset, bytes.size()), text) ||
            RangeHolds(bytes, offset + size, bytes.size(), text);
  });
  return holds;
}

KpackMarker KpackMarkerOf(const Path& library) {
  MarkerReader reader;
  WithLibrary(library, [&](Bytes& bytes, const HostLayout& layout) {
    const auto [offset, size] = layout.kpack_marker;
    if (size == 0 || !bytes.Holds(offset, size)) return;
    artifact::Slice marker(bytes, offset, size);
    WalkMessagePack(marker.Stream(), reader).IgnoreError();
  });
  return reader.marker;
}

}  // namespace gfxdepot::agent
