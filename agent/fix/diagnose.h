// Why programs may leave a GPU unused. A pure function.

#ifndef GFXDEPOT_AGENT_FIX_DIAGNOSE_H_
#define GFXDEPOT_AGENT_FIX_DIAGNOSE_H_

#include "agent/fix/symptoms.h"
#include "proto/probe.pb.h"

namespace gfxdepot::agent {

// Findings come in the order in which to fix them: driver, access, runtime,
// variables, libraries. docs/validation.md lists their reasons.
v1::Diagnosis Diagnose(const Symptoms& symptoms);

}  // namespace gfxdepot::agent

#endif  // GFXDEPOT_AGENT_FIX_DIAGNOSE_H_
