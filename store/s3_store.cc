#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/worker_pool.h"
#include "store/layout.h"
#include "store/open.h"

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

class S3Store : public Store {
 public:
  explicit S3Store(S3Settings settings) : client_(std::move(settings)) {}

  absl::Status Prepare() {
    absl::Status status = CheckStoredFormat();
    if (!absl::IsNotFound(status)) return status;
    return PutText(kFormatName, kFormatText);
  }

  absl::Status Put(BlobKind kind, absl::Span<const Blob> blobs) override {
    return InParallel(blobs.size(), [&](size_t i) {
      return Send(Method::kPut, kind, blobs[i].digest, blobs[i].frame).status();
    });
  }

  absl::StatusOr<std::string> Get(BlobKind kind,
                                  const Digest& digest) override {
    return Send(Method::kGet, kind, digest);
  }

  absl::StatusOr<std::vector<Digest>> Missing(
      BlobKind kind, absl::Span<const Digest> digests) override {
    std::vector<char> absent(digests.size());
    RETURN_IF_ERROR(InParallel(digests.size(), [&](size_t i) {
      const absl::Status found = Send(Method::kHead, kind, digests[i]).status();
      absent[i] = absl::IsNotFound(found);
      return absent[i] ? absl::OkStatus() : found;
    }));
    std::vector<Digest> missing;
    for (size_t i = 0; i < digests.size(); ++i) {
      if (absent[i]) missing.push_back(digests[i]);
    }
    return missing;
  }

  absl::Status List(BlobKind kind, const Visitor& visit) override {
    S3Request request = {
        .query = {{"list-type", "2"},
                  {"prefix", absl::StrCat(prefix(), KindName(kind), "/")}}};
    while (true) {
      ASSIGN_OR_RETURN(const std::string page, client_.Send(request));
      ASSIGN_OR_RETURN(const std::string next, VisitPage(kind, page, visit));
      if (next.empty()) return absl::OkStatus();
      if (std::exchange(request.query["continuation-token"], next) == next) {
        return BadListing();
      }
    }
  }

  absl::Status Delete(BlobKind kind,
                      absl::Span<const Digest> digests) override {
    return InParallel(digests.size(), [&](size_t i) {
      const absl::Status gone =
          Send(Method::kDelete, kind, digests[i]).status();
      return absl::IsNotFound(gone) ? absl::OkStatus() : gone;
    });
  }

  absl::StatusOr<std::string> Owner() override {
    auto id = client_.Send({.key = prefix() + kOwnerName});
    return absl::IsNotFound(id.status()) ? "" : id;
  }

  absl::Status SetOwner(const std::string& id) override {
    return PutText(kOwnerName, id);
  }

  absl::Status Check() override {
    absl::Status status = CheckStoredFormat();
    if (!absl::IsNotFound(status)) return status;
    return absl::UnavailableError(absl::StrCat(
        "the store ", client_.settings().location, " has been emptied"));
  }

  // An object appears whole or not at all, so there are no drafts.
  absl::Status RemoveDrafts(absl::Time) override { return absl::OkStatus(); }

 private:
  const std::string& prefix() const { return client_.settings().prefix; }

  absl::Status PutText(const char* name, absl::string_view text) {
    return client_.Send({Method::kPut, prefix() + name, {}, text}).status();
  }

  absl::Status CheckStoredFormat() {
    ASSIGN_OR_RETURN(const std::string text,
                     client_.Send({.key = prefix() + kFormatName}));
    return CheckFormat(text, client_.settings().location);
  }

  absl::StatusOr<std::string> Send(Method method, BlobKind kind,
                                   const Digest& digest,
                                   absl::string_view body = {}) {
    auto reply = client_.Send({.method = method,
                               .key = prefix() + BlobName(kind, digest),
                               .body = body});
    if (absl::IsNotFound(reply.status())) return NoSuchBlob(kind, digest);
    return reply;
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
      const auto digest = ParseBlobName(
          kind, absl::StripPrefix(object.child_value("Key"), prefix()));
      if (!digest) continue;
      RETURN_IF_ERROR(visit(*digest, object.child("Size").text().as_ullong()));
    }
    if (!result.child("IsTruncated").text().as_bool()) return "";
    std::string next = result.child_value("NextContinuationToken");
    if (next.empty()) return BadListing();
    return next;
  }

  absl::Status BadListing() const {
    return absl::InternalError(
        absl::StrCat("the store ", client_.settings().location,
                     " sent a malformed listing. Does its server speak "
                     "ListObjectsV2?"));
  }

  S3Client client_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenS3Store(S3Settings settings) {
  auto store = std::make_unique<S3Store>(std::move(settings));
  RETURN_IF_ERROR(store->Prepare());
  return store;
}

}  // namespace gfxdepot::store
