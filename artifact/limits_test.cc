// Input past each limit is refused, by name, in a process whose memory and
// processor time are capped.

#include <elf.h>
#include <sys/resource.h>
#include <zlib.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "artifact/formats/message_pack.h"
#include "artifact/formats/scanners.h"
#include "artifact/formats/seven_zip.h"
#include "artifact/test_base.h"
#include "base/compression.h"
#include "base/message.h"

namespace gfxdepot::artifact {
namespace {

constexpr uint64_t kGiB = uint64_t{1} << 30;

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string Repeat(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string TarHeader(const std::string& name, char type, uint64_t size) {
  std::string header(512, '\0');
  const auto put = [&](size_t offset, const std::string& text) {
    text.copy(header.data() + offset, text.size());
  };
  put(0, name);
  put(100, "0000755");
  put(124, absl::StrFormat("%012o", size));
  put(148, std::string(8, ' ') + type);
  put(257, "ustar  ");
  int sum = 0;
  for (const uint8_t byte : header) sum += byte;
  put(148, absl::StrFormat("%06o", sum));
  return header;
}

// A shared object with nothing but a list of imports, all of one name.
std::string ElfWithImports(int count) {
  const std::string names("\0.dynamic\0libc.so.6\0", 20);
  const std::string imports =
      Repeat(BytesOf(Elf64_Dyn{DT_NEEDED, {10}}), count);
  const size_t start = sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Shdr);
  Elf64_Ehdr header = {};
  std::memcpy(header.e_ident, ELFMAG "\2\1\1", 7);
  header.e_type = ET_DYN;
  header.e_machine = EM_X86_64;
  header.e_shoff = sizeof header;
  header.e_shentsize = sizeof(Elf64_Shdr);
  header.e_shnum = 3;
  header.e_shstrndx = 1;
  Elf64_Shdr strings = {};
  strings.sh_type = SHT_STRTAB;
  strings.sh_offset = start + imports.size();
  strings.sh_size = names.size();
  Elf64_Shdr dynamic = {};
  dynamic.sh_name = 1;
  dynamic.sh_type = SHT_DYNAMIC;
  dynamic.sh_offset = start;
  dynamic.sh_size = imports.size();
  dynamic.sh_link = 1;
  return BytesOf(header) + BytesOf(Elf64_Shdr{}) + BytesOf(strings) +
         BytesOf(dynamic) + imports + names;
}

[[noreturn]] void RunCapped(const std::function<absl::Status()>& attempt) {
  const rlimit time = {60, 60};
  setrlimit(RLIMIT_CPU, &time);
  // Sanitizers reserve terabytes.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)
  const rlimit memory = {kGiB / 2, kGiB / 2};
  setrlimit(RLIMIT_DATA, &memory);
#endif
  const absl::Status status = attempt();
  std::cerr << status;
  std::_Exit(absl::IsOutOfRange(status) ? 0 : 1);
}

class LimitsTest : public ArtifactTest {
 protected:
  void ExpectOver(const std::string& limit, const Path& path) {
    EXPECT_EXIT(
        RunCapped([&] { return CheckNoFatalProblem(Read(path).summary); }),
        ::testing::ExitedWithCode(0), "over the limit of " + limit);
  }

  void ExpectArchiveOver(const std::string& limit, const std::string& bytes) {
    ASSERT_OK(fixtures::Put(At("archive"), bytes));
    ExpectOver(limit, At("archive"));
  }

  void ExpectFileOver(const std::string& limit, const std::string& name,
                      const std::string& bytes) {
    ASSERT_OK(RemoveTree(upload_));
    Put(name, bytes);
    ExpectOver(limit, upload_);
  }
};

TEST_F(LimitsTest, UnpackedSize) {
  Put("sparse", "");
  ASSERT_OK(File::Open(upload_ / "sparse", OpenMode::kWrite)
                ->Resize(kMaxUnpackedSize + 1));
  ExpectOver("256 GiB", upload_);
}

TEST_F(LimitsTest, Expansion) {
  ExpectArchiveOver("200 times",
                    Compress(TarHeader("bomb", '0', 33 * kGiB)) +
                        Repeat(Compress(std::string(1 << 20, '\0')), 33 << 10));
}

TEST_F(LimitsTest, NumberOfEntries) {
  const std::string thousand =
      Compress(Repeat(TarHeader("folder/", '5', 0), 1000));
  ExpectArchiveOver("500000 entries", Repeat(thousand, 100'000));
}

TEST_F(LimitsTest, LengthOfAPathAndOfAName) {
  ASSERT_OK(fixtures::WriteArchive(At("a.tar"), {{Repeat("a/", 600) + "b"}}));
  ExpectOver("1024 bytes", At("a.tar"));
  ASSERT_OK(fixtures::WriteArchive(At("a.tar"), {{std::string(256, 'a')}}));
  ExpectOver("255 bytes", At("a.tar"));
}

TEST_F(LimitsTest, DecoderMemory) {
  // A zstd frame with a window of 2 GiB.
  ExpectArchiveOver("256 MiB", std::string("\x28\xB5\x2F\xFD\0\xA8", 6) +
                                   std::string(100, 'x'));
}

TEST_F(LimitsTest, DecoderMemoryUnderAnyLayers) {
  // Bare LZMA with a dictionary of 1 GiB.
  const std::string lzma = std::string("]\0\0\0\x40", 5) +
                           std::string(8, '\xFF') + std::string(99, 0);
  std::string rpm("\xED\xAB\xEE\xDB\3");
  rpm.resize(96);
  rpm += Repeat(std::string("\x8E\xAD\xE8\1") + std::string(12, 0), 2);
  const char* const refusal = "256 MiB; extract it";
  ExpectArchiveOver(refusal, lzma);
  ExpectArchiveOver(refusal, rpm + lzma);
  ExpectArchiveOver(refusal, Compress(lzma + fixtures::RandomBytes(99, "")));
  std::string nested = fixtures::RandomBytes(99, "");
  for (int i = 0; i < 5; ++i) nested = Compress(nested);
  ExpectArchiveOver("4 layers", nested);
}

TEST_F(LimitsTest, SevenZipMemory) {
  // One block of that coder, which unpacks one byte to one.
  const auto archive = [](char kind, const std::string& coder) {
    const std::string header =
        absl::StrCat(kind == 1 ? "\1\4" : "\x17",
                     std::string("\6\0\1\x09\1\0\7\x0B\1\0\1", 11), coder,
                     std::string("\x0C\1\0\0\0", 5));
    return absl::StrCat("7z\xBC\xAF\x27\x1C", std::string(6, 0),
                        BytesOf(uint64_t{64}), BytesOf(uint64_t{header.size()}),
                        std::string(4 + 64, 0), header);
  };
  const std::string three_gib = BytesOf(uint32_t{3} << 30);
  for (const std::string& coder :
       {std::string("\x21\x21\1\x28"), "\x23\3\1\1\5]" + three_gib,
        "\x23\3\4\1\5\6" + three_gib}) {
    ExpectArchiveOver("2048 MiB; extract it", archive(1, coder));
    ExpectArchiveOver("2048 MiB; extract it", archive(0x17, coder));
  }
  // 1,536 MiB, the most that 7-Zip offers.
  const std::string largest = archive(1, "\x21\x21\1\x25");
  MemoryBytes bytes(largest);
  EXPECT_OK(ExamineSevenZip(bytes));
}

TEST_F(LimitsTest, RarDictionary) {
  const auto block = [](const std::string& fields) {
    const std::string sized = static_cast<char>(fields.size()) + fields;
    return BytesOf(static_cast<uint32_t>(
               crc32(0, reinterpret_cast<const Bytef*>(sized.data()),
                     sized.size()))) +
           sized;
  };
  // RAR 5: the main header, and a file "a" with a dictionary of 1 GiB.
  ExpectArchiveOver(
      "64 MiB; extract it",
      absl::StrCat(std::string("Rar!\x1A\7\1\0", 8),
                   block(std::string("\1\0\0", 3)),
                   block(std::string("\2\2\x40\0\x40\x20\x80\x6B\0\1a", 11)),
                   std::string(64, 'x'), block(std::string("\5\0\0", 3))));
}

TEST_F(LimitsTest, MessagePackNesting) {
  ExpectFileOver("128 levels", "TensileLibrary.dat",
                 Repeat("\x81\xA1k", 1'000'000));
}

TEST_F(LimitsTest, MessagePackValue) {
  // A map whose one value is a string of 32 MiB.
  ExpectFileOver(
      "16777216 bytes", "TensileLibrary.dat",
      std::string("\x81\xA1k\xDB\x02\0\0\0", 8) + std::string(32 << 20, 'x'));
}

TEST_F(LimitsTest, MessagePackDocument) {
  // A map whose one value is an array of 4,096 strings of 1 MiB.
  const std::string start("\x81\xA1k\xDC\x10\0", 6);
  const std::string element =
      std::string("\xDB\0\x10\0\0", 5) + std::string(1 << 20, 'x');
  absl::string_view left = start;
  const ReadSome input = [&](char* out, size_t room) {
    if (left.empty()) left = element;
    const size_t size = left.copy(out, room);
    left.remove_prefix(size);
    return size;
  };
  MessagePackVisitor idle;
  EXPECT_EXIT(RunCapped([&] { return WalkMessagePack(input, idle); }),
              ::testing::ExitedWithCode(0), "limit of 2147483648 bytes");
}

TEST_F(LimitsTest, ImportsOfABinary) {
  ExpectFileOver("4096 names", "libmany.so", ElfWithImports(kMaxImports + 1));
}

TEST_F(LimitsTest, SizeOfASummary) {
  Put("a.hsaco", fixtures::BuildCodeObject("gfx1030").value());
  v1::ManifestData data = Publish().data();
  v1::Problem& problem = *data.mutable_summary()->add_problems();
  problem.set_severity(v1::Problem::WARNING);
  problem.set_message(std::string(kMaxSummarySize, 'x'));
  EXPECT_EXIT(
      RunCapped([&] { return Manifest::Parse(StableBytes(data)).status(); }),
      ::testing::ExitedWithCode(0), "limit of 2097152 bytes");
}

TEST_F(LimitsTest, ShardsOfAnIndex) {
  Names shards;
  while (shards.size() <= kMaxShards) {
    shards.push_back(absl::StrCat(shards.size()));
  }
  ExpectFileOver("100000 shards", "TensileLibrary.dat",
                 fixtures::TensileData(false, {}, shards));
}

TEST_F(LimitsTest, EntriesOfABundleAndOfAFile) {
  v1::CodeUnit unit;
  while (unit.entries_size() < 1024) unit.add_entries();
  ExpectFileOver("250000 entries", "a.co", Repeat(BundleTable(unit), 250));
  unit.add_entries();
  ExpectFileOver("1024 entries", "a.co", BundleTable(unit));
}

TEST_F(LimitsTest, ExpansionOfCompressedBundles) {
  ExpectFileOver("16 GiB", "a.co",
                 std::string("CCOB\3\0\1\0", 8) + BytesOf<uint64_t>(64) +
                     BytesOf(17 * kGiB) + std::string(40, 'x'));
}

TEST_F(LimitsTest, NumberOfTargets) {
  for (int i = 1000; i <= 1256; ++i) {
    Put(absl::StrCat("TensileLibrary_gfx", i, ".co"), "");
  }
  ExpectOver("256 targets", upload_);
}

TEST_F(LimitsTest, NumberOfLibraries) {
  std::vector<fixtures::Member> members;
  while (members.size() <= kMaxLibraries) {
    members.push_back({absl::StrCat(members.size(), "/TensileLibrary.dat")});
  }
  ASSERT_OK(fixtures::WriteArchive(At("a.tar"), members));
  ExpectOver("2000 in all", At("a.tar"));
}

TEST_F(LimitsTest, SizeAndRecordsOfAManifest) {
  const auto parse = [](size_t empty_files) {
    std::string bytes = "\x08\x01";
    bytes.resize(2 + 2 * empty_files);
    for (size_t i = 1; i <= std::min<size_t>(empty_files, 5'000'000); ++i) {
      bytes[2 * i] = '\x1A';
    }
    return Manifest::Parse(std::move(bytes)).status();
  };
  EXPECT_EXIT(RunCapped([&] { return parse(5'000'000); }),
              ::testing::ExitedWithCode(0), "limit of 4000000 records");
  EXPECT_EXIT(RunCapped([&] { return parse(kMaxManifestSize / 2); }),
              ::testing::ExitedWithCode(0), "limit of 134217728 bytes");
}

}  // namespace
}  // namespace gfxdepot::artifact
