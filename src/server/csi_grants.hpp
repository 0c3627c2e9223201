#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/change_set.hpp"

// What nodes are told of their claims.
namespace berth::server {

std::vector<CsiGrant> grants_on(const store::State& state, const std::string& node_id);

struct GrantNews {
  std::vector<CsiGrant> changed;
  std::vector<std::string> removed;
};

// By node. A grant draws on several objects, so `state` must be just as the changes left it.
std::map<std::string, GrantNews> grant_news(const store::State& state, const store::ChangeSet& changes);

}  // namespace berth::server
