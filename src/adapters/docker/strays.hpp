#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "base/values.hpp"
#include "docker/options.hpp"
#include "runtime/lifetime.hpp"

namespace berth::docker {

struct Context;

struct ListedContainer {
  std::string id;
  std::vector<std::string> names;
  std::string state;
  int64_t created = 0;  // Seconds since 1970.
  StringMap labels;
};

enum class Fate : uint8_t { keep, report, remove, remove_pause };

// What becomes of a container, given the agent's label and whether the agent knows the container's run.
Fate fate_of(const ListedContainer& container, const std::string& agent_label, bool run_is_known,
             const CleanUp& policy, Timestamp now);

// Removes this agent's containers that no run accounts for.
class Strays {
 public:
  explicit Strays(Context& context) : context_(context) {}

  // And once a period from then on.
  void look_within(Duration delay);

 private:
  void look();
  void deal_with(const ListedContainer& container);

  Context& context_;
  Instant due_ = Instant::max();
  Subscription timer_;
  Subscription listing_;
};

}  // namespace berth::docker
