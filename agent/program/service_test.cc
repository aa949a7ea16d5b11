#include "agent/program/service.h"

#include <string>
#include <vector>

#include "os/file.h"
#include "testing/matchers.h"
#include "testing/packs/library_writer.h"

namespace gfxdepot::agent {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

class ServiceTest : public ::testing::Test {
 protected:
  void Put(const std::string& path, const std::string& text) const {
    ASSERT_OK(fixtures::Put(top_.path() / path, text));
  }

  std::vector<Service> List() const {
    return ListServices({top_.path()}, top_.path() / "home");
  }

  const TempFolder top_ = TempFolder::Create().value();
};

TEST_F(ServiceTest, AUnitIsReadAsSystemdReadsIt) {
  Put("etc/default/x", "# Settings\r\nC='from a file'\r\n\r\nexport D=no\r\n");
  Put("usr/lib/systemd/system/x.service",
      "\xEF\xBB\xBF[Unit]\r\nEnvironment=E=no\r\n[Service]\r\n"
      "EnvironmentFile=-" + (top_.path() / "etc/default/x").string() +
          "\r\nEnvironment=GONE=1\r\nExecStart=/bin/old\r\nUser = ollama\r\n");
  Put("usr/lib/systemd/system/x.service.d/1.conf", "[Service]\nUser=hidden\n");
  Put("etc/systemd/system/x.service.d/1.conf",
      "[Service]\nEnvironment=\n"
      "Environment=\"A=two words\" \\\n# a comment\n  B='100%%' C=loses F=1\n"
      "ExecStart=\nExecStart=-/usr/bin/env G=1 \"/opt/my app\" serve\n"
      "UnsetEnvironment=F B=other\nSupplementaryGroups=render video\n");
  const Service service = List().at(0);
  EXPECT_EQ(service.command, Path("/opt/my app"));
  EXPECT_EQ(service.user, "ollama");
  EXPECT_THAT(service.groups, ElementsAre("render", "video"));
  EXPECT_THAT(service.variables,
              ElementsAre(Pair("A", "two words"), Pair("B", "100%"),
                          Pair("C", "from a file"), Pair("G", "1")));
  EXPECT_EQ(service.origins.at("C"), top_.path() / "etc/default/x");
}

TEST_F(ServiceTest, AMaskedUnitIsNoneAndAUsersOwnIsFound) {
  Put("usr/lib/systemd/system/x.service", "[Service]\nExecStart=/bin/x\n");
  ASSERT_OK(MakeFolders(top_.path() / "etc/systemd/system"));
  ASSERT_OK(MakeLink("/dev/null", top_.path() / "etc/systemd/system/x.service"));
  EXPECT_THAT(List(), IsEmpty());
  Put("home/.config/systemd/user/y.service", "[Service]\nExecStart=%h/y\n");
  const Service service = List().at(0);
  EXPECT_EQ(service.command, top_.path() / "home/y");
  EXPECT_TRUE(service.machine.empty());
}

TEST_F(ServiceTest, ADropInGivesAnyValueAsItIs) {
  const std::string value = R"(/a "b" 100%h \c $d)";
  for (const char* line : {"", "EnvironmentFile=-/absent\n"}) {
    Put("etc/systemd/system/x.service",
        std::string("[Service]\nExecStart=/bin/x\nEnvironment=OLD=1\n") + line);
    // Under another name, so that it is read.
    for (const auto& [file, text] :
         DropInFiles(List().at(0), {{"NEW", value}, {"OLD", std::nullopt}})) {
      ASSERT_OK(fixtures::Put(
          file.extension() == Path(".conf") ? file.parent_path() / "1.conf" : file, text));
    }
    EXPECT_THAT(List().at(0).variables, ElementsAre(Pair("NEW", value)));
    ASSERT_OK(RemoveTree(top_.path() / "etc"));
  }
}

}  // namespace
}  // namespace gfxdepot::agent
