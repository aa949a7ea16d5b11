#include "client/https/archive_file.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "artifact/limits.h"
#include "artifact/scratch.h"
#include "base/pause.h"
#include "base/status.h"
#include "base/text.h"
#include "client/https/partial_file.h"

namespace gfxdepot::client {
namespace {

constexpr Backoff kBackoff = {absl::Milliseconds(100), absl::Seconds(5)};
constexpr absl::Duration kKeptFor = absl::Hours(24 * 7);

// A checksum names the file better than a link, which may be signed anew.
absl::StatusOr<WorkFolder> ClaimFolder(const Url& url,
                                       const std::optional<Digest>& sha256) {
  constexpr size_t kNameBytes = 16;
  WorkFolder::RemoveAbandoned(kKeptFor);
  const Digest key = Digest::Of(sha256 ? sha256->hex() : url.resource());
  auto folder = WorkFolder::Claim(key.hex().substr(0, 2 * kNameBytes));
  if (absl::IsAborted(folder.status())) {
    folder = WorkFolder::Claim(RandomHex(kNameBytes));
  }
  RETURN_IF_ERROR(artifact::ScratchError(folder.status()));
  return folder;
}

// By its bytes, as servers label archives wrongly.
absl::Status CheckIsNoWebPage(const Url& url, const PartialFile& partial) {
  static const RE2& markup = *new RE2(
      R"((?i)^(\xEF\xBB\xBF)?\s*<(!doctype|!--|\?xml|html|head|body|meta|script|title))",
      RE2::Latin1);
  ASSIGN_OR_RETURN(const File file,
                   File::Open(partial.path(), OpenMode::kRead));
  std::string start(std::min<uint64_t>(partial.size(), 4096), '\0');
  RETURN_IF_ERROR(file.ReadAt(0, start.data(), start.size()));
  if (!RE2::PartialMatch(start, markup)) return absl::OkStatus();
  return WithReason(
      absl::DataLossError(absl::StrCat(
          "it is a web page, not an archive; ",
          absl::StrContains(url.shown(), "/blob/")
              ? "for the file itself, write /raw/ in place of /blob/, or "
              : "",
          "open it in a browser, and copy the link of the download")),
      "NOT_AN_ARCHIVE");
}

absl::Status CheckSize(uint64_t size) {
  if (size <= artifact::kMaxUnpackedSize) return absl::OkStatus();
  return artifact::OverLimit("its size", artifact::kMaxUnpackedSize >> 30,
                             "GiB");
}

// Brings a partial file to its end, in as many tries as that takes.
class Download {
 public:
  Download(const HttpsClient& client, const Url& url, const Path& folder,
           const DownloadOptions& options)
      : client_(client), url_(url), options_(options), partial_(folder) {}

  absl::StatusOr<Path> Run() {
    if (CanResume()) {
      options_.on_note(absl::StrCat("Resuming ", url_.shown(), " after ",
                                    FormatBytes(partial_.size()), "."));
    }
    RETURN_IF_ERROR(Complete());
    absl::Status checked = CheckContent();
    if (!checked.ok() && joined_) {
      options_.on_note("The resumed download is not right; starting again.");
      RETURN_IF_ERROR(partial_.Discard());
      RETURN_IF_ERROR(Complete());
      checked = CheckContent();
    }
    if (!checked.ok()) partial_.Discard().IgnoreError();
    RETURN_IF_ERROR(checked);
    RETURN_IF_ERROR(partial_.Finish());
    return partial_.path();
  }

  bool CanResume() const {
    return partial_.size() > 0 &&
           (options_.sha256 || !partial_.remote().validator.empty());
  }

 private:
  absl::Status CheckContent() const {
    RETURN_IF_ERROR(CheckIsNoWebPage(url_, partial_));
    return options_.sha256 ? CheckChecksum(partial_.path(), *options_.sha256)
                           : absl::OkStatus();
  }

  // Patience is renewed only when the file gets further than it has been, so
  // this ends with a server that breaks off and starts over for ever.
  absl::Status Complete() {
    bool reached = false;
    uint64_t furthest = 0;
    int failures = 0;
    absl::Time first_failure;
    while (true) {
      const auto [status, answered, interrupted] = Try();
      reached |= answered;
      if (!interrupted || !reached) return status;
      if (partial_.size() > furthest) failures = 0;
      furthest = std::max(furthest, partial_.size());
      if (failures++ == 0) {
        first_failure = absl::Now();
      } else if (absl::Now() - first_failure >= options_.retry_time) {
        return status;
      }
      options_.on_retry(Annotate(status, url_.shown()).message());
      Pause(kBackoff.Delay(failures));
    }
  }

  HttpsClient::Outcome Try() {
    // A file that is whole already is still asked about, by its last byte.
    const bool whole = partial_.size() == partial_.remote().size;
    const uint64_t offset = CanResume() ? partial_.size() - (whole ? 1 : 0) : 0;
    HttpsClient::Outcome outcome =
        client_.Get(url_, {.offset = offset,
                           .validator = partial_.remote().validator,
                           .on_start = std::bind_front(&Download::Start, this),
                           .on_bytes = std::bind_front(&Download::Take, this)});
    if (offset > 0 && absl::IsOutOfRange(outcome.status)) {
      const absl::Status discarded = partial_.Discard();
      return discarded.ok() ? Try() : HttpsClient::Outcome{discarded};
    }
    if (outcome.status.ok() && position_ < size_) {
      return {absl::UnavailableError("the server sent only a part"), true,
              true};
    }
    return outcome;
  }

  // Some servers ignore If-Range, so the answer itself must name the same file.
  absl::Status Start(const RemoteFile& file, uint64_t start) {
    RETURN_IF_ERROR(CheckSize(file.size.value_or(0)));
    position_ = start;
    first_position_ = std::min(first_position_, start);
    joined_ = start > 0;
    const RemoteFile& known = partial_.remote();
    if (start == 0) {
      RETURN_IF_ERROR(partial_.Begin(file));
    } else if (!CanResume() || start > partial_.size() ||
               file.validator != known.validator ||
               (known.size && file.size != known.size)) {
      return absl::OutOfRangeError("the server sends a part of another file");
    }
    size_ = file.size.value_or(0);
    ASSIGN_OR_RETURN(const uint64_t free, FreeSpace(partial_.path()));
    if (size_ <= start + free) return absl::OkStatus();
    return artifact::ScratchError(absl::ResourceExhaustedError(
        absl::StrCat("it needs ", FormatBytes(size_ - start), ", and ",
                     FormatBytes(free), " are free")));
  }

  absl::Status Take(absl::string_view bytes) {
    RETURN_IF_ERROR(CheckSize(position_ + bytes.size()));
    RETURN_IF_ERROR(partial_.Write(position_, bytes));
    position_ += bytes.size();
    if (size_ > first_position_) {
      options_.progress(position_ - first_position_, size_ - first_position_);
    }
    return absl::OkStatus();
  }

  const HttpsClient& client_;
  const Url& url_;
  const DownloadOptions& options_;
  PartialFile partial_;
  // Of the answer that is arriving. The size is 0 if it does not say.
  uint64_t position_ = 0;
  uint64_t size_ = 0;
  // The least that any answer has started at.
  uint64_t first_position_ = artifact::kMaxUnpackedSize;
  // The bytes are from more than one answer.
  bool joined_ = false;
};

}  // namespace

absl::StatusOr<ArchiveFile> ArchiveFile::Obtain(
    const std::string& place, const DownloadOptions& options) {
  if (!IsUrl(place)) {
    if (options.sha256) {
      RETURN_IF_ERROR(Annotate(CheckChecksum(place, *options.sha256), place));
    }
    return ArchiveFile(place, std::nullopt);
  }
  ASSIGN_OR_RETURN(const Url url, Url::Parse(place));
  ASSIGN_OR_RETURN(const auto client, HttpsClient::Create(options.https));
  ASSIGN_OR_RETURN(WorkFolder folder, ClaimFolder(url, options.sha256));
  Download download(client, url, folder.path(), options);
  absl::StatusOr<Path> path = download.Run();
  if (path.ok()) return ArchiveFile(*std::move(path), std::move(folder));
  // What has filled a disk, or outgrown the limit, is not left there.
  if (download.CanResume() && !absl::IsResourceExhausted(path.status()) &&
      !absl::IsOutOfRange(path.status())) {
    folder.Keep();
    options.on_note(absl::StrCat("What has arrived is in ",
                                 folder.path().string(),
                                 "; the same command goes on from there."));
  }
  return Annotate(path.status(), url.shown());
}

}  // namespace gfxdepot::client
