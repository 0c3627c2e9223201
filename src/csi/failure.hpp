#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/fields.hpp"
#include "base/result.hpp"

namespace berth::csi {

// gRPC's status codes, with its numbers.
enum class Code : uint8_t {
  cancelled = 1,
  unknown,
  invalid_argument,
  deadline_exceeded,
  not_found,
  already_exists,
  permission_denied,
  resource_exhausted,
  failed_precondition,
  aborted,
  out_of_range,
  unimplemented,
  internal,
  unavailable,
  data_loss,
  unauthenticated,
};
BOOST_DESCRIBE_ENUM(Code, cancelled, unknown, invalid_argument, deadline_exceeded, not_found, already_exists,
                    permission_denied, resource_exhausted, failed_precondition, aborted, out_of_range,
                    unimplemented, internal, unavailable, data_loss, unauthenticated)

// How far a call got.
enum class Reach : uint8_t {
  not_sent,    // It certainly never reached the plugin.
  unanswered,  // Its deadline passed or its connection broke. The plugin may still be working on it.
  answered,    // The plugin itself gave the code. It may have done some or all of the work first.
};
BOOST_DESCRIBE_ENUM(Reach, not_sent, unanswered, answered)

struct Failure {
  Code code = Code::unknown;
  std::string message;
  Reach reach = Reach::answered;
  bool operator==(const Failure&) const = default;
};
BOOST_DESCRIBE_STRUCT(Failure, (), (code, message, reach))

// Whether the plugin is known to have stopped working on this call, and on any earlier one like it.
inline bool is_definite(const Failure& failure) {
  return failure.reach == Reach::answered && failure.code != Code::aborted;
}

// "NodeStageVolume failed with INTERNAL: target is busy".
std::string describe(std::string_view rpc, const Failure& failure);

// The same, for the user of an API request.
Error to_error(std::string_view rpc, const Failure& failure);

}  // namespace berth::csi
