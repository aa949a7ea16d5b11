#include "testing/packs/tensile_writer.h"

#include <zlib.h>

#include <map>
#include <msgpack/pack.hpp>
#include <sstream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/compression.h"
#include "base/status.h"
#include "testing/packs/library_writer.h"

namespace gfxdepot::fixtures {
namespace {

// Each of these gives one encoded MessagePack value.
using Packer = msgpack::packer<std::ostringstream>;

std::string Text(const std::string& text) {
  std::ostringstream out;
  Packer(out).pack_str(text.size());
  return out.str() + text;
}

std::string Number(uint64_t number) {
  std::ostringstream out;
  Packer(out).pack_uint64(number);
  return out.str();
}

std::string Array(const std::vector<std::string>& values) {
  std::ostringstream out;
  Packer(out).pack_array(values.size());
  return out.str() + absl::StrJoin(values, "");
}

using Fields = std::vector<std::pair<std::string, std::string>>;

std::string Map(const Fields& fields) {
  std::ostringstream out;
  Packer(out).pack_map(fields.size());
  for (const auto& [key, value] : fields) out << Text(key) << value;
  return out.str();
}

std::string Node(const std::string& type, const std::string& value) {
  return Map({{"type", Text(type)}, {"value", value}});
}

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::string TensileData(bool has_solutions,
                        const std::vector<std::string>& processors,
                        const std::vector<std::string>& shards) {
  std::vector<std::string> rows;
  rows.reserve(processors.size() + shards.size());
  for (const std::string& processor : processors) {
    rows.push_back(Map(
        {{"predicate", Node("AMDGPU", Node("Processor", Text(processor)))}}));
  }
  for (const std::string& shard : shards) {
    rows.push_back(Map({{"library", Node("Placeholder", Text(shard))}}));
  }
  const std::vector<std::string> solutions(has_solutions ? 1 : 0,
                                           Map({{"name", Text("Cijk")}}));
  return Map(
      {{"solutions", Array(solutions)},
       {"library", Map({{"type", Text("Hardware")}, {"rows", Array(rows)}})}});
}

absl::Status WriteLazyPack(const Path& folder,
                           const std::vector<std::string>& targets) {
  const std::string fallback = "TensileLibrary_Type_DD_fallback";
  std::map<std::string, std::string> files = {
      {fallback + ".dat", TensileData(true)}};
  for (const std::string& target : targets) {
    const std::string processor = target.substr(0, target.find(':'));
    const std::string variant = absl::StrReplaceAll(target, {{":", "-"}});
    const std::string shard = "TensileLibrary_Type_SS_" + processor;
    files["TensileLibrary_lazy_" + processor + ".dat"] =
        TensileData(false, {processor}, {shard, fallback});
    files[shard + ".dat"] = TensileData(true);
    ASSIGN_OR_RETURN(files[shard + ".co"], BuildCodeObject(processor));
    ASSIGN_OR_RETURN(const std::string code, BuildCodeObject(target));
    files[absl::StrCat("Kernels.so-000-", variant, ".hsaco")] = code;
    files[absl::StrCat(fallback, "_", variant, ".hsaco")] = code;
  }
  for (const auto& [name, content] : files) {
    RETURN_IF_ERROR(Put(folder / name, content));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> BuildKpack(const std::string& binary, int bundles,
                                       const std::vector<std::string>& targets,
                                       bool compressed) {
  constexpr uint64_t kDataOffset = 64;
  std::string data =
      compressed ? BytesOf<uint32_t>(bundles * targets.size()) : "";
  std::vector<std::string> blobs;
  Fields contents;
  for (int i = 0; i < bundles; ++i) {
    Fields codes;
    for (const std::string& target : targets) {
      ASSIGN_OR_RETURN(const std::string code, BuildCodeObject(target));
      codes.emplace_back(target, Map({{"type", Text("hsaco")},
                                      {"ordinal", Number(blobs.size())},
                                      {"original_size", Number(code.size())}}));
      blobs.push_back(Map({{"offset", Number(kDataOffset + data.size())},
                           {"size", Number(code.size())}}));
      const std::string frame = Compress(code);
      data += compressed ? BytesOf<uint32_t>(frame.size()) + frame : code;
    }
    contents.emplace_back(absl::StrCat(binary, "#", i), Map(codes));
  }
  Fields table = {
      {"format_version", Number(1)},
      {"compression_scheme", Text(compressed ? "zstd-per-kernel" : "none")},
      {"toc", Map(contents)}};
  if (compressed) {
    table.emplace_back("zstd_offset", Number(kDataOffset));
    table.emplace_back("zstd_size", Number(data.size()));
  } else {
    table.emplace_back("blobs", Array(blobs));
  }
  std::string header = "KPAK" + BytesOf<uint32_t>(1) +
                       BytesOf<uint64_t>(kDataOffset + data.size());
  header.resize(kDataOffset);
  return header + data + Map(table);
}

std::string KpackMarker(const std::string& binary) {
  return Map({{"kernel_name", Text(binary)},
              {"kpack_search_paths",
               Array({Text("../.kpack/blas_lib_@GFXARCH@.kpack")})}});
}

std::string Deflate(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string stream(size, '\0');
  compress(reinterpret_cast<Bytef*>(stream.data()), &size,
           reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return stream.substr(0, size);
}

}  // namespace gfxdepot::fixtures
