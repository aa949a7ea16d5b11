// Fills the templates in assets/. Every template is compiled with ctemplate's
// auto-escaping, and nothing here takes HTML, so all text stays text.

#ifndef GFXDEPOT_SERVER_WEB_PAGE_H_
#define GFXDEPOT_SERVER_WEB_PAGE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "proto/catalog.pb.h"
#include "server/web/exchange.h"
#include "server/web/wording.h"

namespace ctemplate {
class TemplateDictionary;
}  // namespace ctemplate

namespace gfxdepot::server::web {

// Each a value and its label.
using Options = std::vector<std::pair<std::string, std::string>>;

// The values of a page, or of one of its sections. It lives as long as the
// page.
class Section {
 public:
  explicit Section(ctemplate::TemplateDictionary* values) : values_(values) {}

  // {{NAME}}, as one line.
  Section Set(const std::string& name, absl::string_view text) const;
  Section Set(const std::string& name, int64_t number) const;
  // {{NAME:p}}, with its line breaks.
  Section SetLines(const std::string& name, absl::string_view text) const;
  // {{>NAME}}.
  Section Set(const std::string& name, const Badge& badge) const;
  // {{>NAME}}, with what stands between backticks as code.
  Section SetProse(const std::string& name, absl::string_view text) const;
  // As Set, and shows {{#IF_NAME}} unless the text is empty or the number 0.
  Section SetIf(const std::string& name, absl::string_view text) const;
  Section SetIf(const std::string& name, int64_t number) const;
  Section Show(const std::string& name, bool shown = true) const;

  // Repeats {{#NAME}} once more. The first call also shows {{#IF_NAME}}.
  Section Add(const std::string& name) const;
  // Repeats {{#NAME}} for each text, which is its {{NAME}}.
  template <typename Texts>
  Section AddEach(const std::string& name, const Texts& texts) const {
    for (const auto& text : texts) Add(name).Set(name, text);
    return *this;
  }
  // The same with SetProse.
  template <typename Texts>
  Section AddEachProse(const std::string& name, const Texts& texts) const {
    for (const auto& text : texts) Add(name).SetProse(name, text);
    return *this;
  }
  // Repeats {{>NAME}} once more, with the template of that name.
  Section AddPart(const std::string& name, const std::string& file) const;
  // {{>NAME}}: the options of a <select>.
  Section SetOptions(const std::string& name, const Options& options,
                     absl::string_view chosen) const;

 private:
  ctemplate::TemplateDictionary* values_;
};

class Page {
 public:
  // `name` is that of a template, which also gets {{TITLE}}.
  Page(const std::string& name, absl::string_view title,
       const v1::Token& caller);
  ~Page();

  Section body() const { return body_; }
  Response Render() const;

 private:
  std::unique_ptr<ctemplate::TemplateDictionary> frame_;
  Section body_;
};

// For a page whose form has a mistake: {{>MISTAKE}} says what, and the form
// stays. Any other failure is returned.
absl::StatusOr<Response> RenderWith(const Page& page,
                                    const absl::Status& status);

// Repeats {{#FIT}} for each processor that the choice is about.
void ShowFits(const v1::Choice& choice, Section section);

}  // namespace gfxdepot::server::web

#endif  // GFXDEPOT_SERVER_WEB_PAGE_H_
