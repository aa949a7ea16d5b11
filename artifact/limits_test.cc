// Input past each limit is refused, by name, in a process whose memory and
// processor time are capped.

#include <fcntl.h>
#include <sys/resource.h>

#include <cstdlib>
#include <functional>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "artifact/formats/bundle.h"
#include "artifact/test_base.h"
#include "base/compression.h"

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
  ASSERT_OK(
      File::Open(upload_ / "sparse", O_WRONLY)->Resize(kMaxUnpackedSize + 1));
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
  ExpectArchiveOver(
      "268435456 bytes",
      std::string("\x28\xB5\x2F\xFD\0\xA8", 6) + std::string(100, 'x'));
}

TEST_F(LimitsTest, MessagePackNesting) {
  ExpectFileOver("128 levels", "TensileLibrary.dat",
                 Repeat("\x81\xA1k", 1'000'000));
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
