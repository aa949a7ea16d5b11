#include "client/https/url.h"

#include "testing/matchers.h"

namespace gfxdepot::client {
namespace {

std::string NameOf(const std::string& disposition,
                   const std::string& given = "/given.zip",
                   const std::string& last = "/last.zip") {
  return FileNameOf(disposition,
                    Url::Parse("https://a.example" + given).value(),
                    Url::Parse("https://b.example" + last).value());
}

TEST(UrlTest, APathIsNoUrl) {
  for (const char* path :
       {"pack.zip", "C://packs/a.zip", "./https://a", "a:b"}) {
    EXPECT_FALSE(IsUrl(path)) << path;
    EXPECT_EQ(WithoutSecrets(path), path);
  }
}

TEST(UrlTest, TakesALinkAsPeoplePasteIt) {
  ASSERT_OK_AND_ASSIGN(
      const Url url,
      Url::Parse(" HTTPS://me:pw@a.example:8443/my pack.7z;s=1?k=v#top\r\n"));
  EXPECT_EQ(url.whole(), "https://me:pw@a.example:8443/my%20pack.7z;s=1?k=v");
  EXPECT_EQ(url.resource(), "https://a.example:8443/my%20pack.7z;s=1?k=v");
  EXPECT_EQ(url.shown(), "https://a.example:8443/my%20pack.7z");
  EXPECT_EQ(url.LastSegment(), "my pack.7z");
}

TEST(UrlTest, WhatCannotBeParsedIsNotShownAtAll) {
  EXPECT_EQ(WithoutSecrets("https://me:p/w@a.example/"), "the URL");
  EXPECT_EQ(WithoutSecrets("s3://key:secret@bucket/a"), "the URL");
}

TEST(FileNameTest, TheHeaderComesFirstInAnyOfItsForms) {
  EXPECT_EQ(NameOf("attachment; filename=a.7z; size=1"), "a.7z");
  EXPECT_EQ(NameOf("inline;FileName = \"a; \\\"b\\\".7z\""), "a; _b_.7z");
  EXPECT_EQ(NameOf("attachment; filename=e.7z; filename*=UTF-8''%C3%A9%201.7z"),
            "é 1.7z");
  EXPECT_EQ(NameOf("attachment"), "given.zip");
}

TEST(FileNameTest, ALinkThatNamesNoFileGivesWayToItsTarget) {
  EXPECT_EQ(NameOf("", "/latest"), "last.zip");
  EXPECT_EQ(NameOf("", "", "/"), "download");
}

TEST(FileNameTest, ItCanNameNothingButAFileInTheFolder) {
  EXPECT_EQ(NameOf("attachment; filename=\"..\\..\\a.dll\""), "a.dll");
  EXPECT_EQ(NameOf("attachment; filename=\"..\""), "given.zip");
  EXPECT_EQ(NameOf("", "/..%2F..%2Fetc%2Fa%00%0A%FF.so"), "a___.so");
  EXPECT_EQ(NameOf("", "/" + std::string(500, 'a') + ".so.4"),
            std::string(195, 'a') + ".so.4");
}

}  // namespace
}  // namespace gfxdepot::client
