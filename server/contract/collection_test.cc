// Collection beside uploads, over a store whose deletes stall and come late.

#include <functional>
#include <random>
#include <set>

#include "absl/strings/str_cat.h"
#include "db/fences.h"
#include "db/schema.h"
#include "server/contract/deployment.h"
#include "server/publish/publish_handlers.h"
#include "server/upkeep/upkeep_handlers.h"
#include "store/open.h"

namespace gfxdepot::server {
namespace {

using store::Key;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Deleted = absl::StatusOr<std::vector<Key>>;

// A real store, but for what the test makes of each delete.
class UnrulyStore final : public store::Store {
 public:
  using OnDelete = std::function<Deleted(absl::Span<const Key>)>;

  UnrulyStore(Store& real, OnDelete on_delete)
      : real_(real), on_delete_(std::move(on_delete)) {}

  Deleted Delete(absl::Span<const Key> keys) override {
    return on_delete_(keys);
  }
  absl::Status Put(absl::Span<const store::Blob> blobs) override {
    return real_.Put(blobs);
  }
  absl::StatusOr<std::string> Get(const Key& key) override {
    return real_.Get(key);
  }
  absl::StatusOr<std::vector<Key>> Missing(
      absl::Span<const Key> keys) override {
    return real_.Missing(keys);
  }
  absl::Status List(BlobKind kind, const Visitor& visit) override {
    return real_.List(kind, visit);
  }
  absl::StatusOr<std::string> Owner() override { return real_.Owner(); }
  absl::Status SetOwner(const std::string& id) override {
    return real_.SetOwner(id);
  }
  absl::Status Check() override { return real_.Check(); }
  absl::Status RemoveDrafts(absl::Time cutoff) override {
    return real_.RemoveDrafts(cutoff);
  }

 private:
  Store& real_;
  const OnDelete on_delete_;
};

class Collection : public Deployment {
 protected:
  // Opens an upload, which sends the piece if the server asks for it.
  std::string Send(const std::string& content) {
    v1::FindMissingPiecesRequest find;
    find.set_upload_id(StartUpload(Admin(), {}).value().upload_id());
    find.add_digests(Digest::Of(content).bytes());
    if (!FindMissingPieces(Admin(), find).value().digests().empty()) {
      v1::PutPiecesRequest put;
      put.add_pieces()->set_digest(find.digests(0));
      put.mutable_pieces(0)->set_frame(Compress(content));
      EXPECT_OK(PutPieces(Admin(), put));
    }
    return find.upload_id();
  }

  void End(const std::string& upload_id) {
    v1::EndUploadRequest request;
    request.set_upload_id(upload_id);
    EXPECT_OK(EndUpload(Admin(), request));
  }

  // On another replica.
  absl::Status Collect(UnrulyStore::OnDelete on_delete) {
    Backend replica(
        db::OpenCatalog(catalog_).value(),
        std::make_unique<UnrulyStore>(backend_->store(), std::move(on_delete)),
        settings_);
    return CollectGarbage(Authorize(replica, admin_, Access::kAdmin).value(),
                          {})
        .status();
  }

  absl::Status Read(const std::string& content) {
    return reader_->blobs()
        .GetVerified(BlobKind::kPiece, Digest::Of(content))
        .status();
  }

  std::vector<std::string> Fenced() {
    return backend_->catalog().Read(db::LoadFences).value();
  }

  const std::unique_ptr<Backend> reader_ = NewReplica();
};

TEST_F(Collection, LeavesNoFenceWhenAllGoesWell) {
  End(Send("piece"));
  ASSERT_OK(Collect([&](auto keys) {
    EXPECT_THAT(Fenced(), SizeIs(1));
    return backend_->store().Delete(keys);
  }));
  EXPECT_EQ(ReasonOf(Read("piece")), "MISSING_DATA");
  EXPECT_THAT(Fenced(), IsEmpty());
}

// The upload would never return if the delete held the writers' lock.
TEST_F(Collection, AnUploadInTheMidstOfADeleteKeepsItsPiece) {
  End(Send("piece"));
  std::string upload;
  ASSERT_OK(Collect([&](auto keys) {
    upload = Send("piece");
    return backend_->store().Delete(keys);
  }));
  EXPECT_OK(Read("piece"));
  End(upload);
  EXPECT_EQ(CollectGarbage(Admin(), {}).value().deleted_pieces(), 1);
}

TEST_F(Collection, NoOrderOfStallsAndLateDeletesTakesAClaimedPiece) {
  std::mt19937 random(14);  // NOLINT(*-msc51-cpp,*-random-generator-seed)
  std::vector<std::pair<std::string, std::string>> open;
  std::vector<Key> late;
  int strikes = 0;
  const std::function<void(int)> step = [&](int depth) {
    const auto on_delete = [&](absl::Span<const Key> keys) -> Deleted {
      for (int i = random() % 4; i > 0; --i) step(depth + 1);
      const int fate = random() % 4;
      if (fate > 1) return backend_->store().Delete(keys);
      late.insert(late.end(), keys.begin(), keys.end());
      if (fate == 0) return absl::UnavailableError("no answer");
      return std::vector(keys.begin(), keys.end());
    };
    const int choice = random() % 8;
    if (choice < 2) {
      const std::string content = absl::StrCat("piece ", random() % 3);
      open.emplace_back(Send(content), content);
    } else if (choice < 5 && !open.empty()) {
      End(open.front().first);
      open.erase(open.begin());
    } else if (choice == 5) {
      strikes += late.size();
      EXPECT_OK(backend_->store().Delete(std::exchange(late, {})));
    } else if (choice > 5 && depth < 3) {
      Collect(on_delete).IgnoreError();
    }
    for (const auto& [upload, content] : open) ASSERT_OK(Read(content));
  };
  for (int i = 0; i < 300 && !HasFailure(); ++i) step(0);
  EXPECT_GT(strikes, 10);
}

}  // namespace
}  // namespace gfxdepot::server
