#pragma once

#include <string>

#include "base/result.hpp"
#include "model/artifact_source.hpp"
#include "shim/descriptor.hpp"

namespace berth::artifacts {

// Makes `name` in `directory` a checkout, with its submodules. It runs git, and blocks.
Status clone(const ArtifactSource& source, const shim::Descriptor& directory, const std::string& name);

}  // namespace berth::artifacts
