#include <re2/re2.h>

#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/address.h"
#include "os/proxy.h"
#include "os/registry_windows.h"

namespace gfxdepot {
namespace {

// Of "Use a proxy server" in Windows' settings.
RegistryValue Setting(const char* name) {
  return {RegistryValue::Hive::kUser,
          R"(Software\Microsoft\Windows\CurrentVersion\Internet Settings)",
          name};
}

std::vector<std::string> ListOf(const char* name) {
  return absl::StrSplit(Setting(name).Text().value_or(""),
                        absl::ByAnyChar("; "), absl::SkipEmpty());
}

bool IsException(const std::string& host) {
  return Address(host, 0).loopback() ||
         absl::c_any_of(ListOf("ProxyOverride"), [&](const std::string& rule) {
           if (rule == "<local>") {
             return host.find_first_of(".:") == std::string::npos;
           }
           return RE2::FullMatch(
               host, "(?i)" + absl::StrReplaceAll(RE2::QuoteMeta(rule),
                                                  {{"\\*", ".*"}}));
         });
}

}  // namespace

std::string SystemProxyFor(const std::string& host) {
  if (Setting("ProxyEnable").Number().value_or(0) == 0 || IsException(host)) {
    return "";
  }
  // "HOST:PORT", or one such for each protocol: "http=a:1;https=b:2".
  for (std::string proxy : ListOf("ProxyServer")) {
    if (absl::StartsWithIgnoreCase(proxy, "https=")) proxy.erase(0, 6);
    if (!absl::StrContains(proxy, '=')) return proxy;
  }
  return "";
}

}  // namespace gfxdepot
