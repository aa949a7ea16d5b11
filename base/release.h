// Which release of gfxdepot this is.

#ifndef GFXDEPOT_BASE_RELEASE_H_
#define GFXDEPOT_BASE_RELEASE_H_

namespace gfxdepot {

// "0.1.0", from the file VERSION.
const char* ReleaseVersion();

// "3f2a9c1d0b7e", with "-dirty" if files had changed. Empty in what tests run,
// so that their cached results outlive a commit.
const char* ReleaseCommit();

}  // namespace gfxdepot

#endif  // GFXDEPOT_BASE_RELEASE_H_
