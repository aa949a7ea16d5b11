#ifndef GFXDEPOT_TESTS_DASHBOARD_BROWSER_H_
#define GFXDEPOT_TESTS_DASHBOARD_BROWSER_H_

#include <google/protobuf/struct.pb.h>

#include <optional>
#include <string>

#include "testing/background_process.h"

namespace gfxdepot::tests {

// Headless Chromium, through the chromedriver in PATH. Selectors are CSS.
// Failures fail the test.
class Browser {
 public:
  Browser();

  // These wait for the page that they lead to.
  void Open(const std::string& url);
  void Click(const std::string& selector);
  void Back();

  // Clicks, and gives the content of the file of that name once it is saved.
  std::string Download(const std::string& selector, const std::string& name);

  void Type(const std::string& selector, const std::string& text);
  void Choose(const std::string& select_name, const std::string& value);
  // As it is shown, with each run of white space as one space.
  std::string Text(const std::string& selector);
  // The value of a JavaScript expression, as a string.
  std::string Evaluate(const std::string& expression);

  void Emulate(int width, int height, bool dark);
  // What the console has said since the last call, such as that the content
  // security policy stopped something.
  std::string Complaints();
  // Leaves NAME.png among the test's outputs.
  void Screenshot(const std::string& name);

 private:
  google::protobuf::Value Command(const std::string& path,
                                  const std::optional<std::string>& json);
  std::string Element(const std::string& selector);

  const TempFolder home_;
  Process driver_;
  std::string url_;
};

}  // namespace gfxdepot::tests

#endif  // GFXDEPOT_TESTS_DASHBOARD_BROWSER_H_
