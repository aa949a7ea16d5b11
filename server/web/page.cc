#include "server/web/page.h"

#include <ctemplate/template.h>

#include <array>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "server/access/access.h"
#include "server/web/assets.h"

namespace gfxdepot::server::web {
namespace {

using ctemplate::TemplateDictionary;

constexpr ctemplate::Strip kStrip = ctemplate::DO_NOT_STRIP;

const ctemplate::TemplateCache& Templates() {
  static const auto* const templates = [] {
    auto* cache = new ctemplate::TemplateCache;
    for (const auto& [name, text] :
         std::to_array<std::pair<const char*, absl::string_view>>({
             {"artifact", ArtifactHtml()},
             {"artifacts", ArtifactsHtml()},
             {"badge", BadgeHtml()},
             {"build", BuildHtml()},
             {"cell", CellHtml()},
             {"compare", CompareHtml()},
             {"coverage", CoverageHtml()},
             {"download", DownloadHtml()},
             {"failure", FailureHtml()},
             {"frame", FrameHtml()},
             {"halt", HaltHtml()},
             {"host", HostHtml()},
             {"hosts", HostsHtml()},
             {"option", OptionHtml()},
             {"prose", ProseHtml()},
             {"rollouts", RolloutsHtml()},
             {"sign_in", SignInHtml()},
         })) {
      cache->StringToTemplateCache(
          name, absl::StrCat(R"({{%AUTOESCAPE context="HTML"}})", text),
          kStrip);
    }
    cache->Freeze();
    return cache;
  }();
  return *templates;
}

Section Include(TemplateDictionary& values, const std::string& name,
                const std::string& file) {
  TemplateDictionary* included = values.AddIncludeDictionary(name);
  included->SetFilename(file);
  return Section(included);
}

struct Tab {
  absl::string_view label;
  absl::string_view path;
  // The templates of its page and of the page for one item.
  absl::string_view list;
  absl::string_view item = {};
};

constexpr auto kTabs = std::to_array<Tab>({
    {"Coverage", "/", "coverage", "cell"},
    {"Hosts", "/hosts", "hosts", "host"},
    {"Artifacts", "/artifacts", "artifacts", "artifact"},
    {"Rollouts", "/rollouts", "rollouts"},
    {"Download", "/download", "download"},
});

}  // namespace

Section Section::Set(const std::string& name, absl::string_view text) const {
  values_->SetValue(name, Printable(text));
  return *this;
}

Section Section::Set(const std::string& name, int64_t number) const {
  values_->SetIntValue(name, number);
  return *this;
}

Section Section::SetLines(const std::string& name,
                          absl::string_view text) const {
  values_->SetValue(name, ValidUtf8(text));
  return *this;
}

Section Section::Set(const std::string& name, const Badge& badge) const {
  Include(*values_, name, "badge")
      .Set("TONE", badge.tone)
      .Set("SYMBOL", badge.symbol)
      .Set("LABEL", badge.label);
  return *this;
}

Section Section::SetProse(const std::string& name,
                          absl::string_view text) const {
  const Section prose = Include(*values_, name, "prose");
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '`');
  // Backticks that do not pair up are someone else's text.
  if (parts.size() % 2 == 0) {
    prose.Add("PART").Set("TEXT", text);
    return *this;
  }
  for (size_t i = 0; i < parts.size(); i += 2) {
    prose.Add("PART")
        .Set("TEXT", parts[i])
        .SetIf("CODE", i + 1 < parts.size() ? parts[i + 1] : "");
  }
  return *this;
}

Section Section::SetIf(const std::string& name, absl::string_view text) const {
  return Set(name, text).Show("IF_" + name, !text.empty());
}

Section Section::SetIf(const std::string& name, int64_t number) const {
  return Set(name, number).Show("IF_" + name, number != 0);
}

Section Section::Show(const std::string& name, bool shown) const {
  if (shown) values_->ShowSection(name);
  return *this;
}

Section Section::Add(const std::string& name) const {
  Show("IF_" + name);
  return Section(values_->AddSectionDictionary(name));
}

Section Section::AddPart(const std::string& name,
                         const std::string& file) const {
  return Include(*values_, name, file);
}

Section Section::SetOptions(const std::string& name, const Options& options,
                            absl::string_view chosen) const {
  for (const auto& [value, label] : options) {
    Include(*values_, name, "option")
        .Set("VALUE", value)
        .Set("LABEL", label)
        .Show("CHOSEN", absl::EqualsIgnoreCase(value, chosen));
  }
  return *this;
}

Page::Page(const std::string& name, absl::string_view title,
           const v1::Token& caller)
    : frame_(std::make_unique<TemplateDictionary>("frame")),
      body_(Include(*frame_, "BODY", name).Set("TITLE", title)) {
  const Section frame(frame_.get());
  frame.Set("TITLE", title)
      .Set("HOME", MayRead(caller) || name == "sign_in" ? "/" : "/download")
      .SetIf("CALLER", caller.name())
      .Show("STRANGER",
            caller.name().empty() && name != "sign_in" && name != "failure");
  if (!MayRead(caller)) return;
  for (const Tab& tab : kTabs) {
    frame.Add("TAB")
        .Set("LABEL", tab.label)
        .Set("PATH", tab.path)
        .Show("CURRENT", name == tab.list || name == tab.item);
  }
}

Page::~Page() = default;

Response Page::Render() const {
  Response response = {.type = "text/html; charset=utf-8"};
  if (!Templates().ExpandNoLoad("frame", kStrip, frame_.get(), nullptr,
                                &response.body)) {
    return Response::Text(500, "the page's template is damaged\n");
  }
  return response;
}

absl::StatusOr<Response> RenderWith(const Page& page,
                                    const absl::Status& status) {
  if (status.ok()) return page.Render();
  if (!absl::IsInvalidArgument(status) && !absl::IsNotFound(status)) {
    return status;
  }
  page.body()
      .Show("IF_MISTAKE")
      .SetProse("MISTAKE", Sentence(status.message()));
  Response response = page.Render();
  response.status = absl::IsNotFound(status) ? 404 : 400;
  return response;
}

void ShowFits(const v1::Choice& choice, Section section) {
  // A host with eight like GPUs needs to hear it once.
  std::set<std::string> told;
  for (const v1::DeviceFit& fit : choice.devices()) {
    if (fit.processor().empty() || !told.insert(fit.processor()).second) {
      continue;
    }
    section.Add("FIT")
        .Set("PROCESSOR", fit.processor())
        .Set("BADGE", BadgeOf(fit.fit()))
        .SetProse("REASON", Sentence(fit.reason()));
  }
}

}  // namespace gfxdepot::server::web
