#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "protocol/frame.hpp"
#include "protocol/messages.hpp"

namespace berth::protocol {

// The JSON of job versions, made once for all the nodes that are sent them.
class JobTexts {
 public:
  // Valid until the next call.
  const std::string& of(const Ref<Job>& job);

 private:
  std::unordered_map<Ref<Job>, std::string> texts_;
};

std::string encode(const Message& message);
std::string encode(const Assignments& message, JobTexts& jobs);

// Nothing for a name that this release does not know.
Result<std::optional<Message>> decode(const Frame& frame);

}  // namespace berth::protocol
