#ifndef GFXDEPOT_BASE_PATH_H_
#define GFXDEPOT_BASE_PATH_H_

#include <filesystem>

namespace gfxdepot {

// Product code uses only these members, none of which touches a file: `/`,
// `/=`, comparison, string(), empty(), filename(), parent_path(), extension(),
// has_filename(), has_parent_path() and is_absolute(). A string converts to a
// path implicitly, but a path to a string only by string().
using Path = std::filesystem::path;

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_PATH_H_
