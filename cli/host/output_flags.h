// The flags that say what `fetch` writes, and what goes with each kind of
// output.

#ifndef GFXDEPOT_CLI_HOST_OUTPUT_FLAGS_H_
#define GFXDEPOT_CLI_HOST_OUTPUT_FLAGS_H_

#include <string>
#include <vector>

#include "agent/root/prefix.h"
#include "cli/command.h"
#include "client/fetch.h"
#include "os/this_process.h"

namespace gfxdepot::cli {

class OutputFlags {
 public:
  explicit OutputFlags(Flags& flags);

  // It refers to this object, and changes nothing yet.
  absl::StatusOr<client::FetchOutput> Read();

  // After Read: whether it is for machines of several kinds.
  bool is_shared() const { return is_tar_ || is_prefix_; }

  // Before a fetch. A prefix never gets another build.
  absl::Status Prepare(const v1::Offer& offer, const v1::GpuRules& rules,
                       const std::string& channel, const client::Order& order,
                       const v1::Choice& choice);

  // After it: writes the modulefile, or adds the variables that an image needs.
  absl::Status Finish(v1::FetchReport& report) const;

  const std::string& path() const { return path_; }
  const std::string& modulefile() const { return modulefile_; }

 private:
  absl::Status CheckGoTogether(const client::FetchOutput& target) const;
  absl::Status OnTree(const artifact::Manifest& manifest,
                      const artifact::Cut& cut, v1::Choice choice,
                      const Path& tree);

  std::string path_;
  std::string layout_ = "plain";
  std::string prefix_;
  std::string modulefile_;
  std::vector<std::string> old_folders_;
  bool is_tar_ = false;
  bool is_prefix_ = false;
  // What a prefix records of the offer.
  v1::PrefixRecord origin_;
  // For a tar, and the folder that stands for its prefix in them.
  Variables variables_;
  Path tree_;
};

}  // namespace gfxdepot::cli

#endif  // GFXDEPOT_CLI_HOST_OUTPUT_FLAGS_H_
