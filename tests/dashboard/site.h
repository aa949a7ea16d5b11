// A server with a made-up fleet and a reader, for tests of its HTTP side.

#ifndef GFXDEPOT_TESTS_DASHBOARD_SITE_H_
#define GFXDEPOT_TESTS_DASHBOARD_SITE_H_

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "tests/dashboard/http.h"
#include "tests/fleet/made_up_fleet.h"

namespace gfxdepot::tests {

class SiteTest : public testing::Test {
 protected:
  static std::string Bearer(const std::string& token) {
    return "Authorization: Bearer " + token;
  }

  // The page's link to a zip, of which it must have just one.
  static std::string LinkIn(const std::string& page) {
    std::string link;
    EXPECT_TRUE(
        RE2::PartialMatch(page, R"re("(/download\.zip[^"]*)")re", &link))
        << page;
    EXPECT_EQ(page.find("/download.zip"), page.rfind("/download.zip"));
    return absl::StrReplaceAll(link, {{"&amp;", "&"}});
  }

  HttpResponse Get(const std::string& target,
                   std::vector<std::string> headers = {}) {
    return Http({server_.http_url() + target, std::move(headers)});
  }

  HttpResponse Post(const std::string& target, const std::string& form,
                    std::vector<std::string> headers = {}) {
    return Http({server_.http_url() + target, std::move(headers), form});
  }

  // `more` has further fields of the download page's form.
  HttpResponse Ask(const std::string& gpu, const std::string& more) {
    return Post("/download", "gpu=" + UrlEncode(gpu) + more, {reader_});
  }

  TestServer server_ = TestServer::Start().value();
  MadeUpFleet fleet_{server_};
  const std::string token_ = fleet_.Token("viewer", v1::ROLE_READER);
  const std::string reader_ = Bearer(token_);
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_DASHBOARD_SITE_H_
