#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/explanation.hpp"
#include "store/state.hpp"

// From the state to the reason why something is not as it should be. No I/O.
namespace berth::why {

// Who asks, and when.
struct Asker {
  Timestamp now;
  std::function<bool(std::string_view capability, std::string_view namespace_)> may;
};

// What only an allocation's node knows. Its answer is the detail of the chain's last link.
struct NodeQuestion {
  enum class Kind : uint8_t { last_errors, checks };
  Kind kind = Kind::last_errors;
  std::string node_id;
  std::string alloc_id;
  std::string task;
};

struct Finding {
  Explanation explanation;
  std::optional<NodeQuestion> question;  // Only one whose answer the asker may read.
};

struct Wanted {
  std::string id;  // An ID, a unique prefix of one, or the name of a node or of a host volume.
  std::optional<SubjectKind> kind;
  std::string namespace_;  // May be all_namespaces.
};

// What the asker may not read is not found.
Result<Finding> explain(const store::State& state, const Asker& asker, const Wanted& wanted);

inline constexpr size_t most_listed_of_a_kind = 50;

// The jobs, volumes, plugins and nodes that are not ok, worst first.
std::vector<Finding> explain_all(const store::State& state, const Asker& asker, std::string_view namespace_);

}  // namespace berth::why
