#include "csi/failure.hpp"

#include "base/text.hpp"

namespace berth::csi {
namespace {

ErrorKind kind_of(const Failure& failure) {
  if (!is_definite(failure)) return ErrorKind::unavailable;
  switch (failure.code) {
    case Code::invalid_argument:
    case Code::out_of_range:
    case Code::not_found:
    case Code::unimplemented:
    case Code::permission_denied:
    case Code::unauthenticated:
      return ErrorKind::invalid;
    case Code::already_exists:
    case Code::failed_precondition:
    case Code::resource_exhausted:
      return ErrorKind::conflict;
    default:
      return ErrorKind::internal;
  }
}

}  // namespace

std::string describe(std::string_view rpc, const Failure& failure) {
  if (failure.reach == Reach::not_sent) return fmt::format("{} was not sent: {}", rpc, failure.message);
  if (failure.reach == Reach::unanswered) return fmt::format("{} got no answer: {}", rpc, failure.message);
  const std::string code = to_upper(replace_all(to_string(failure.code), "-", "_"));
  return fmt::format("{} failed with {}: {}", rpc, code, failure.message);
}

Error to_error(std::string_view rpc, const Failure& failure) {
  return {kind_of(failure), describe(rpc, failure)};
}

}  // namespace berth::csi
