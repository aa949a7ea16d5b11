#include "testing/faults/durable_image.h"

#include <sys/stat.h>

#include <fstream>

namespace gfxdepot::faults {

namespace fs = std::filesystem;

void DurableImage::Reset() const {
  fs::remove_all(image_);
  fs::create_directory(image_);
  RecordTree(control_.folder.data(), /*files=*/true);
}

void DurableImage::Record(const Path& path) const {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0 || info.st_nlink == 0) return;
  const Path draft = image_ / std::to_string(++control_.last_object);
  if (S_ISDIR(info.st_mode)) {
    WriteEntries(path, draft);
  } else {
    fs::copy_file(path, draft);
  }
  fs::rename(draft, image_ / ObjectOf(info.st_ino));
}

void DurableImage::RecordTree(const Path& folder, bool files) const {
  Record(folder);
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const fs::file_status status = entry.symlink_status();
    if (fs::is_directory(status) || (files && fs::is_regular_file(status))) {
      Record(entry.path());
    }
  }
}

void DurableImage::Forget(ino_t inode) const {
  fs::remove(image_ / ("inode-" + std::to_string(inode)));
}

void DurableImage::Restore(const Path& copy) const {
  struct stat info{};
  stat(control_.folder.data(), &info);
  fs::create_directory(copy);
  std::map<std::string, Path> restored;
  RestoreFolder(ObjectOf(info.st_ino), copy, restored);
}

std::string DurableImage::ObjectOf(ino_t inode) const {
  const Path link = image_ / ("inode-" + std::to_string(inode));
  std::error_code already_known;
  fs::create_symlink(std::to_string(++control_.last_object), link,
                     already_known);
  return fs::read_symlink(link);
}

// One line an entry: its mode, its name, and its object or its link's target.
void DurableImage::WriteEntries(const Path& folder, const Path& target) const {
  std::ofstream out(target);
  for (const auto& entry : fs::directory_iterator(folder)) {
    struct stat info{};
    if (lstat(entry.path().c_str(), &info) != 0) continue;
    out << info.st_mode << ' ' << entry.path().filename() << ' '
        << (S_ISLNK(info.st_mode) ? fs::read_symlink(entry)
                                  : Path(ObjectOf(info.st_ino)))
        << '\n';
  }
}

void DurableImage::RestoreFolder(const std::string& object, const Path& folder,
                                 std::map<std::string, Path>& restored) const {
  std::ifstream entries(image_ / object);
  mode_t mode = 0;
  Path name;
  Path value;
  while (entries >> mode >> name >> value) {
    const Path path = folder / name;
    if (S_ISLNK(mode)) {
      fs::create_symlink(value, path);
    } else if (S_ISDIR(mode)) {
      fs::create_directory(path);
      RestoreFolder(value, path, restored);
      chmod(path.c_str(), mode);
    } else if (!restored.try_emplace(value, path).second) {
      fs::create_hard_link(restored[value], path);
    } else if (fs::exists(image_ / value)) {
      fs::copy_file(image_ / value, path);
    } else if (S_ISREG(mode)) {
      std::ofstream(path).close();  // Its name was synced, its content never.
      chmod(path.c_str(), mode);
    }
  }
}

}  // namespace gfxdepot::faults
