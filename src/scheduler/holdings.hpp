#pragma once

#include <string>
#include <utility>

#include "store/node_usage.hpp"

namespace berth::scheduler {

// The ports, cores and volumes that are busy on a node, as one placement sees them. It copies nothing.
struct Holdings {
  const store::NodeUsage& stored;
  const store::NodeUsage& planned;
  const store::NodeUsage& inherited;  // Part of `stored`: what is given up before this one starts.

  bool has_core(int core) const { return is_held(&store::NodeUsage::cores, core); }

  bool has_port(int port, const std::string& address) const {
    return is_held(&store::NodeUsage::ports, {port, address});
  }

  bool has_writer(const std::string& volume) const { return is_held(&store::NodeUsage::writers, volume); }
  bool has_sole_writer(const std::string& volume) const {
    return is_held(&store::NodeUsage::sole_writers, volume);
  }

 private:
  template <class Holders>
  bool is_held(Holders store::NodeUsage::* kind, const typename Holders::key_type& key) const {
    const auto holders = [&](const store::NodeUsage& usage) {
      const auto found = (usage.*kind).find(key);
      return found == (usage.*kind).end() ? 0 : found->second;
    };
    return holders(stored) + holders(planned) > holders(inherited);
  }
};

}  // namespace berth::scheduler
