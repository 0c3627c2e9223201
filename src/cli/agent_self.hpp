#pragma once

#include "base/json.hpp"

namespace berth::cli {

// The answer of /v1/agent/self.
struct AgentSelf {
  RawJson config;
  RawJson member;
  Map<StringMap> stats;
};
BOOST_DESCRIBE_STRUCT(AgentSelf, (), (config, member, stats))

}  // namespace berth::cli
