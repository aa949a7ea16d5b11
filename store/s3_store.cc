#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/worker_pool.h"
#include "store/layout.h"
#include "store/open.h"
#include "store/s3_client.h"

namespace gfxdepot::store {
namespace {

using Method = S3Request::Method;

constexpr size_t kRequestsAtOnce = 16;

// Calls `task` with each index below `count`, until one fails.
absl::Status InParallel(size_t count,
                        const std::function<absl::Status(size_t)>& task) {
  if (count <= 1) return count == 0 ? absl::OkStatus() : task(0);
  WorkerPool pool(std::min(count, kRequestsAtOnce), kRequestsAtOnce);
  for (size_t i = 0; i < count; ++i) {
    if (!pool.Submit([&task, i] { return task(i); }).ok()) break;
  }
  return pool.Wait();
}

// The keys of which `test` is true, in their order.
absl::StatusOr<std::vector<Key>> Select(
    absl::Span<const Key> keys,
    const std::function<absl::StatusOr<bool>(const Key&)>& test) {
  std::vector<char> passed(keys.size());
  RETURN_IF_ERROR(InParallel(keys.size(), [&](size_t i) -> absl::Status {
    ASSIGN_OR_RETURN(passed[i], test(keys[i]));
    return absl::OkStatus();
  }));
  std::vector<Key> selected;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (passed[i]) selected.push_back(keys[i]);
  }
  return selected;
}

class S3Store : public Store {
 public:
  explicit S3Store(std::shared_ptr<S3Client> client, bool patient = false)
      : client_(std::move(client)),
        patient_(patient),
        for_upkeep_(patient ? nullptr
                            : std::make_unique<S3Store>(client_, true)) {}

  absl::Status Prepare() {
    absl::Status status = CheckStoredFormat();
    if (absl::IsNotFound(status)) status = PutText(kFormatName, kFormatText);
    if (ReasonOf(status) != "STORE_REFUSED") return status;
    // At the start it is the settings that are wrong.
    return WithReason(absl::FailedPreconditionError(status.message()),
                      "STORE_REFUSED");
  }

  absl::Status Put(absl::Span<const Blob> blobs) override {
    return InParallel(blobs.size(), [&](size_t i) {
      return PutText(blobs[i].key.Name(), blobs[i].frame);
    });
  }

  absl::StatusOr<std::string> Get(const Key& key) override {
    absl::StatusOr<std::string> frame = GetText(key.Name());
    if (absl::IsNotFound(frame.status())) return NoSuchBlob(key);
    return frame;
  }

  absl::StatusOr<std::vector<Key>> Missing(
      absl::Span<const Key> keys) override {
    return Select(keys, [this](const Key& key) { return Lacks(key); });
  }

  absl::Status List(BlobKind kind, const Visitor& visit) override {
    S3Request request = {
        .query = {{"list-type", "2"},
                  {"prefix", absl::StrCat(prefix(), KindName(kind), "/")}}};
    while (true) {
      ASSIGN_OR_RETURN(const S3Reply page, Send(request));
      ASSIGN_OR_RETURN(const std::string next,
                       VisitPage(kind, page.body, visit));
      if (next.empty()) return absl::OkStatus();
      if (std::exchange(request.query["continuation-token"], next) == next) {
        return BadListing();
      }
    }
  }

  absl::StatusOr<std::vector<Key>> Delete(absl::Span<const Key> keys) override {
    return Select(keys, [this](const Key& key) -> absl::StatusOr<bool> {
      const auto reply =
          Send({.method = Method::kDelete, .key = prefix() + key.Name()});
      // Amazon never says so, and an earlier try may have gone unanswered.
      if (absl::IsNotFound(reply.status())) return true;
      RETURN_IF_ERROR(reply.status());
      if (reply->after_doubtful_try) return true;
      ASSIGN_OR_RETURN(const bool gone, Lacks(key));
      return !gone;
    });
  }

  absl::StatusOr<std::string> Owner() override {
    auto id = GetText(kOwnerName);
    return absl::IsNotFound(id.status()) ? "" : id;
  }

  absl::Status SetOwner(const std::string& id) override {
    return PutText(kOwnerName, id);
  }

  absl::Status Check() override {
    absl::Status status = CheckStoredFormat();
    if (!absl::IsNotFound(status)) return status;
    return absl::UnavailableError(absl::StrCat(
        "the store ", client_->settings().location, " has been emptied"));
  }

  // An object appears whole or not at all, so there are no drafts.
  absl::Status RemoveDrafts(absl::Time) override { return absl::OkStatus(); }

  Store& ForUpkeep() override { return patient_ ? *this : *for_upkeep_; }
  void StopWaiting() override { client_->StopWaiting(); }

 private:
  const std::string& prefix() const { return client_->settings().prefix; }

  absl::StatusOr<S3Reply> Send(S3Request request) {
    request.patient = patient_;
    return client_->Send(request);
  }

  absl::StatusOr<std::string> GetText(const std::string& name) {
    ASSIGN_OR_RETURN(S3Reply reply, Send({.key = prefix() + name}));
    return std::move(reply.body);
  }

  absl::Status PutText(const std::string& name, absl::string_view text) {
    return Send({Method::kPut, prefix() + name, {}, text}).status();
  }

  absl::StatusOr<bool> Lacks(const Key& key) {
    absl::Status found =
        Send({.method = Method::kHead, .key = prefix() + key.Name()}).status();
    if (found.ok() || absl::IsNotFound(found)) return !found.ok();
    return found;
  }

  absl::Status CheckStoredFormat() {
    ASSIGN_OR_RETURN(const std::string text, GetText(kFormatName));
    return CheckFormat(text, client_->settings().location);
  }

  // Returns the token of the next page, or nothing after the last. A page may
  // be empty and still have a next one.
  absl::StatusOr<std::string> VisitPage(BlobKind kind, const std::string& page,
                                        const Visitor& visit) const {
    pugi::xml_document document;
    if (!document.load_buffer(page.data(), page.size())) return BadListing();
    const pugi::xml_node result = document.child("ListBucketResult");
    if (!result) return BadListing();
    for (const pugi::xml_node object : result.children("Contents")) {
      const auto key = ParseBlobName(
          kind, absl::StripPrefix(object.child_value("Key"), prefix()));
      if (!key) continue;
      RETURN_IF_ERROR(visit(*key, object.child("Size").text().as_ullong()));
    }
    if (!result.child("IsTruncated").text().as_bool()) return "";
    std::string next = result.child_value("NextContinuationToken");
    if (next.empty()) return BadListing();
    return next;
  }

  absl::Status BadListing() const {
    return absl::InternalError(
        absl::StrCat("the store ", client_->settings().location,
                     " sent a malformed listing. Does its server speak "
                     "ListObjectsV2?"));
  }

  const std::shared_ptr<S3Client> client_;
  const bool patient_;
  const std::unique_ptr<S3Store> for_upkeep_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenS3Store(S3Settings settings) {
  auto store = std::make_unique<S3Store>(
      std::make_shared<S3Client>(std::move(settings)));
  RETURN_IF_ERROR(store->Prepare());
  return store;
}

}  // namespace gfxdepot::store
