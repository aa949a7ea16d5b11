// What a tree holds beside its GPU code: other libraries, and SDKs.

#ifndef GFXDEPOT_AGENT_ROOT_CONTENTS_H_
#define GFXDEPOT_AGENT_ROOT_CONTENTS_H_

#include "artifact/cut.h"
#include "artifact/manifest.h"
#include "base/path.h"
#include "proto/agent_state.pb.h"

namespace gfxdepot::agent {

// `folder` holds `cut`. Only its libraries' run paths are read there.
v1::TreeContents ContentsOf(const artifact::Manifest& manifest,
                            const artifact::Cut& cut, const Path& folder);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_ROOT_CONTENTS_H_
