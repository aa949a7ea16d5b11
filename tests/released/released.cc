#include "tests/released/released.h"

#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/digest.h"
#include "os/lookup.h"
#include "testing/packs/archive_writer.h"

namespace gfxdepot::tests {
namespace {

using google::protobuf::Value;

// Release 0.1.0 left the processors on which a build is blocked out of its
// rollout.
bool IsBlockedStage(const Value& item) {
  const auto& fields = item.struct_value().fields();
  return fields.contains("stage") &&
         fields.at("stage").string_value() == "BLOCKED";
}

// A later release may add fields, but may change or drop none.
void ExpectKept(const Value& then, const Value& now, const std::string& where) {
  ASSERT_EQ(now.kind_case(), then.kind_case()) << where;
  if (then.has_struct_value()) {
    const auto& fields = now.struct_value().fields();
    for (const auto& [name, value] : then.struct_value().fields()) {
      ASSERT_TRUE(fields.contains(name)) << where << " lacks " << name;
      ExpectKept(value, fields.at(name), absl::StrCat(where, ".", name));
    }
  } else if (then.has_list_value()) {
    const auto& items = then.list_value().values();
    std::vector<Value> kept;
    std::ranges::remove_copy_if(now.list_value().values(),
                                std::back_inserter(kept), IsBlockedStage);
    ASSERT_EQ(std::ssize(kept), items.size()) << where;
    for (int i = 0; i < items.size(); ++i) {
      ExpectKept(items[i], kept[i], absl::StrCat(where, ".", i));
    }
  } else {
    EXPECT_EQ(now.DebugString(), then.DebugString()) << where;
  }
}

}  // namespace

void Released::Unpack(const std::string& suffix) const {
  ASSERT_THAT(
      RunProcess(
          {.arguments = {"tar", "--extract", "--preserve-permissions",
                         "--no-same-owner", "--directory", In(""), "--file",
                         absl::StrCat("tests/released/", GetParam(), suffix,
                                      ".tar.xz")}}),
      IsOkAndHolds(ExitsWith(0)));
}

TestServer Released::Serve(const std::string& data, Arguments flags) const {
  flags.insert(flags.end(), {"--live-window", "36500d"});
  if (!Exists(In(data + "/admin.token"))) {
    EXPECT_OK(MakeFolders(In(data)));
    EXPECT_OK(WriteFileDurably(In(data + "/admin.token"),
                               ReadFile(In("data/admin.token")).value()));
  }
  return TestServer::Start({.flags = flags, .data = In(data)}).value();
}

void Released::ExpectSameFiles(const std::string& folder,
                               const std::string& other) const {
  ASSERT_OK_AND_ASSIGN(const auto members, fixtures::MembersOf(In(folder)));
  ASSERT_OK_AND_ASSIGN(const auto others, fixtures::MembersOf(In(other)));
  ASSERT_EQ(members.size(), others.size()) << folder << " and " << other;
  for (size_t i = 0; i < members.size(); ++i) {
    EXPECT_TRUE(members[i] == others[i]) << other << "/" << others[i].name;
  }
}

void Released::ExpectAllBuilds(const TestServer& server,
                               const std::string& channel_of_odd) const {
  ASSERT_OK_AND_ASSIGN(const auto builds, ListFolder(In("builds")));
  ASSERT_EQ(builds.size(), 4);
  for (const std::string& build : builds) {
    const std::string output = RandomHex(4);
    ASSERT_THAT(
        server.Run({"fetch", build, "--whole", "--channel",
                    build == "odd=1" ? channel_of_odd : "stable", "--trust-key",
                    In("signed/ci.key.pub"), "--output", In(output)}),
        ExitsWith(0));
    ExpectSameFiles(output, "builds/" + build);
  }
}

void Released::ExpectWhole(const TestServer& server) const {
  ASSERT_OK_AND_ASSIGN(const auto listings, ListFolder(In("listings")));
  ASSERT_FALSE(listings.empty());
  for (const std::string& command : listings) {
    ProcessResult then;
    then.output = ReadFile(In("listings/" + command)).value();
    const Arguments words = absl::StrSplit(command + " --json", ' ');
    ExpectKept(OutputOf<Value>(then), OutputOf<Value>(server.Run(words)),
               command);
  }
  EXPECT_THAT(server.Run({"gc"}), ExitsWith(0, " in 0 pieces"));
  EXPECT_THAT(server.Run({"fsck"}),
              ExitsWith(0, "4 artifacts: all are intact"));
  ExpectAllBuilds(server);
}

}  // namespace gfxdepot::tests
